"""Scales and novelty in the program, and the example that learns during its run."""

import math
import os
import random
import re
import subprocess

from support import ProgramTest


class Surrogate(ProgramTest):
    def test_the_flame_burns_as_the_exact_one_does_and_mostly_by_the_network(self):
        example = os.environ["LODEMILL_EXAMPLES"] + "/example-surrogate"
        for ranks in (1, 4):
            text = subprocess.check_output(
                [*os.environ["LODEMILL_LAUNCHER"].split(), str(ranks), example], text=True
            )
            cells, exact, learnt, share = map(float, re.findall(r"\d+(?:\.\d+)?", text))
            self.assertLess(abs(learnt / exact - 1), 0.02)
            self.assertTrue(0.3 * cells < learnt < 0.8 * cells, "the front is still moving")
            self.assertGreater(share, 90)

    def test_a_warning_leads_to_the_log_scale_and_novel_rows_are_counted(self):
        draw = random.Random(1)
        heats = [draw.uniform(600, 1400) for _ in range(2000)]
        self.write("a.csv", "heat,rate\n" + "".join(f"{t},{math.exp(-20000 / t)}\n" for t in heats))
        options = [
            "bp",
            "a.csv",
            "--target",
            "rate",
            "--hidden",
            "32,32",
            "--test",
            "a.csv",
            "--model",
            "m.json",
        ]
        linear = self.summary(*options)
        self.assertIn("set --target-scale to log", linear["warnings"][0])
        self.assertGreater(linear["test_targets"][0]["median_relative_error"], 0.1)
        self.assertLess(
            self.summary(*options, "--target-scale", "log")["test_targets"][0][
                "median_relative_error"
            ],
            0.03,
        )

        self.write("b.csv", "heat\n1000\n5000\n")
        lines, summary = self.run_program("predict", "m.json", "b.csv", "--novelty")
        inside, outside = (float(line.split("\t")[1]) for line in lines.splitlines())
        self.assertTrue(inside < 1 < outside)
        self.assertIn("1 row (50.00%) unlike", summary)

    def test_other_methods_have_novelty_on_request(self):
        self.write("a.svm", "".join(f"{i % 2} 1:{i % 2 + i / 999} 2:{i % 7}\n" for i in range(500)))
        self.write("b.svm", "1 1:40\n")
        for method in ("tree", "svm"):
            self.run_program(method, "a.svm", "--model", "m.json")
            self.assertIn(
                "no measure of novelty", self.error("predict", "m.json", "b.svm", "--novelty")
            )
            self.run_program(method, "a.svm", "--novelty", "--test", "b.svm", "--output", "out")
            self.assertGreater(float(self.read("out").split()[1]), 10)
