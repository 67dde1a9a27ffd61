"""lodemill devices, and clustering on one."""

import os

from support import ProgramTest


class DeviceTest(ProgramTest):
    def test_a_device_gives_the_labels_of_the_processor_on_100_000_points(self):
        self.run_program("generate", "blobs", "--output", "blobs.csv")
        device = self.summary("devices")["devices"][0]
        call = ["cluster", "blobs.csv", "--label", "label", "--output"]
        self.assertEqual(self.summary(*call, "cpu")["device"], "cpu")
        self.assertEqual(
            self.summary(*call, "other", "--device", device["device"])["device"], device["name"]
        )
        same = sum(
            a == b
            for a, b in zip(self.read("cpu").split(), self.read("other").split(), strict=True)
        )
        self.assertGreaterEqual(same, 99_900)

    def test_ranks_may_choose_different_devices(self):
        self.run_program("generate", "blobs", "--rows", 3000, "--output", "blobs.csv")
        call = ["cluster", "blobs.csv", "--ignore", "label", "--output"]
        self.run_program(*call, "cpu")
        second = [":", "-n", 1, os.environ["LODEMILL"], *call, "mixed", "--device", "opencl"]
        self.run_program(*call, "mixed", *second, ranks=1)
        self.assertEqual(self.read("mixed"), self.read("cpu"))

    def test_an_absent_device_is_one_error(self):
        self.write("a.csv", "1,2\n3,4\n")
        message = self.error("cluster", "a.csv", "--device", "opencl:77", ranks=3)
        self.assertEqual(message.count("there is no OpenCL device 77"), 1)
        no_driver = {**os.environ, "OCL_ICD_VENDORS": str(self.folder)}
        self.assertIn("driver", self.error("cluster", "a.csv", "--device", "opencl", env=no_driver))
        self.assertEqual(self.summary("devices", env=no_driver)["devices"], [])
        self.assertIn("opencl:N", self.error("cluster", "a.csv", "--device", "gpu", status=2))
