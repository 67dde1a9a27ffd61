"""Nothing that the program writes destroys a file, or loses a model."""

import fcntl
import json
import math
import os
import pathlib
import re
import resource
import shutil
import signal
import socket
import subprocess
import time
import unittest

from support import ProgramTest

PROGRAM = os.environ["LODEMILL"]
ROWS = "size,kind\n" + "1,small\n9,large\n" * 20
as_root = unittest.skipUnless(os.geteuid() == 0, "needs a second user")


class OutputsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("a.csv", ROWS)

    def raw(self, *arguments, **how):
        subprocess.run([PROGRAM, *arguments], cwd=self.folder, check=True, timeout=60, **how)

    def test_a_checkpoint_replaces_only_that_of_a_finished_run(self):
        stored = pathlib.Path(__file__).parents[1] / "stored/0.1.0"
        for command in ["bp", "som", "sgd"]:
            call = [command, "a.csv", "--label", "kind", "--checkpoint"]
            self.write("other.csv", ROWS)
            self.assertIn("not a checkpoint", self.error(*call, "other.csv"))
            self.assertEqual(self.read("other.csv"), ROWS)
            shutil.copy(stored / f"{command}_default.unfinished", self.folder / "old")
            self.assertIn("--resume", self.error(*call, "old"))

            with subprocess.Popen(
                [PROGRAM, *call, command, "--epochs", "99999999"], cwd=self.folder
            ) as run:
                while not (self.folder / command).exists() and run.poll() is None:
                    time.sleep(0.001)
                run.kill()
            state = (self.folder / command).read_bytes()
            self.assertIn("--resume", self.error(*call, command, "--epochs", 2))
            self.assertEqual((self.folder / command).read_bytes(), state)

            self.write("state", "")
            for epochs in (2, 3):
                self.assertEqual(self.summary(*call, "state", "--epochs", epochs)["epochs"], epochs)

    def test_a_checkpoint_that_cannot_be_written_does_not_end_the_run(self):
        def small_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

        call = ["sgd", "a.csv", "--epochs", 300, "--checkpoint", "state", "--model", "m.json"]
        summary = self.summary(*call, preexec_fn=small_disk, restore_signals=False)
        self.assertIn("the checkpoint is out of date", summary["warnings"][0])
        self.run_program("predict", "m.json", "a.csv")

    def test_a_safetensors_file_has_aligned_tensors_back_to_back(self):
        call = ["bp", "a.csv", "--hidden", 5, "--epochs", 2, "--model"]
        for name in ("m.json", "m.safetensors"):
            self.run_program(*call, name)
        data = (self.folder / "m.safetensors").read_bytes()
        start = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:start])
        self.assertEqual(header.pop("__metadata__")["kind"], "network")
        place = 0
        for tensor in sorted(header.values(), key=lambda each: each["data_offsets"]):
            size = int(tensor["dtype"][1:]) // 8
            self.assertEqual((start + place) % size, 0)
            end = place + size * math.prod(tensor["shape"])
            self.assertEqual(tensor["data_offsets"], [place, end])
            place = end
        self.assertEqual(start + place, len(data))
        self.assertEqual(header["layers.0.weights"]["shape"], [2, 5])
        first, second = (
            self.run_program("predict", name, "a.csv", "--probabilities")[0]
            for name in ("m.json", "m.safetensors")
        )
        self.assertEqual(first, second)

    def test_an_inherited_descriptor_is_written_from_where_it_stands(self):
        (self.folder / "link").symlink_to("/dev/stdout")
        for path in ["-", "/dev/fd/1", "/proc/self/fd/1", "link"]:
            self.write("log", "earlier\n")
            with open(self.folder / "log", "a") as log:
                self.raw("tree", "a.csv", "--output", path, stdout=log)
            self.assertRegex(self.read("log"), r"^earlier\n(small\nlarge\n){20}Data", path)

    def test_standard_input_goes_on_from_where_it_stands(self):
        self.write("both", "a line that the script has read\n1,2,3\n" + ROWS)
        self.run_program("tree", "a.csv", "--model", "plain.json")
        ours, theirs = socket.socketpair()
        with ours, theirs, open(self.folder / "both", "rb", buffering=0) as file:
            file.readline()
            file.readline()
            ours.sendall(ROWS.encode())
            ours.shutdown(socket.SHUT_WR)
            for source in (file, theirs):
                self.raw("tree", "-", "--model", "m.json", stdin=source, stdout=subprocess.DEVNULL)
                self.assertEqual(self.read("m.json"), self.read("plain.json"))
        model = self.read("m.json").encode()
        self.assertEqual(self.run_program("predict", "-", "a.csv", stdin=model)[0][:6], "small\n")

    def test_a_non_blocking_output_is_waited_for(self):
        self.write("long.csv", ROWS + "1,small\n" * 50_000)
        reader, writer = os.pipe()
        fcntl.fcntl(writer, fcntl.F_SETFL, os.O_NONBLOCK)
        call = [PROGRAM, "tree", "long.csv", "--output", "-"]
        with subprocess.Popen(call, cwd=self.folder, stdout=writer) as run, open(reader) as pipe:
            os.close(writer)
            time.sleep(0.5)
            text = pipe.read()
        self.assertEqual((run.returncode, text.split("\n").count("small")), (0, 50_020))
        self.assertIn("Tree", text)

    def test_a_read_only_file_is_not_replaced(self):
        self.write("m.json", "precious")
        (self.folder / "m.json").chmod(0o444)
        self.assertIn("read-only", self.error("tree", "a.csv", "--model", "m.json"))
        self.assertEqual(self.read("m.json"), "precious")

    @as_root
    def test_a_replaced_file_keeps_its_owner_and_group(self):
        self.write("m.json", "old")
        os.chown(self.folder / "m.json", 1234, 4321)
        (self.folder / "m.json").chmod(0o640)
        self.run_program("tree", "a.csv", "--model", "m.json")
        status = (self.folder / "m.json").stat()
        self.assertEqual(
            (status.st_uid, status.st_gid, status.st_mode & 0o777), (1234, 4321, 0o640)
        )

    @as_root
    def test_another_users_file_in_a_sticky_folder_is_refused_before_training(self):
        self.folder.chmod(0o1777)
        self.write("a.csv", ROWS + "broken\n")
        self.write("m.json", "theirs")
        (self.folder / "m.json").chmod(0o666)
        program = shutil.copy(PROGRAM, self.folder)
        call = [program, "tree", "a.csv", "--model", "m.json"]
        done = subprocess.run(call, cwd=self.folder, user=1234, capture_output=True, text=True)
        self.assertIn("sticky", done.stderr)

    def test_one_failed_output_loses_neither_the_model_nor_the_others(self):
        self.write("bad.csv", "size,kind\noops,small\n")
        for ranks in (None, 2):
            call = ["tree", "a.csv", "--plot", "/dev/full", "--model", "m.json", "--output", "p"]
            self.assertIn("No space", self.error(*call, ranks=ranks))
            self.assertEqual(self.read("p"), self.run_program("predict", "m.json", "a.csv")[0])
            call = ["svm", "a.csv", "--model", "/dev/full", "--test", "bad.csv"]
            message = self.error(*call, ranks=ranks)
            self.assertIn("bad.csv:2", message)
            rescued = re.search(r"the model was saved as (\S+) instead", message)[1]
            self.assertEqual(self.summary("predict", rescued, "a.csv")["test_accuracy"], 1)

    def test_names_stay_text_in_a_spreadsheet(self):
        self.write("a.csv", "=1+1,@SUM(A1),y\n" + "1,2,=cmd\n9,7,-1\n5,0,+1\n" * 20)
        self.run_program("som", "a.csv", "--ignore", "y", "--map", "2x2", "--csv", "units.csv")
        self.assertEqual(self.read("units.csv").splitlines()[0], '"\'=1+1","\'@SUM(A1)"')
        self.run_program("som", "a.csv", "--ignore", "y", "--map", "2x2", "--codebook", "units.csv")
        self.run_program("tree", "a.csv", "--output", "p.csv")
        self.assertEqual(self.read("p.csv"), '"\'=cmd"\n-1\n+1\n' * 20)
