"""Checks on public data sets, in the folder that LODEMILL_DATA names."""

import os
import pathlib
import unittest

from support import ProgramTest

DATA = pathlib.Path(os.environ.get("LODEMILL_DATA", "")).absolute()


@unittest.skipUnless(os.environ.get("LODEMILL_DATA"), "LODEMILL_DATA is not set")
class RealDataTest(ProgramTest):
    def test_the_default_tree_scores_well_on_real_data_alone_and_on_four_ranks(self):
        for name, least in [("adult", 0.855), ("letter", 0.865)]:
            call = ["tree", DATA / f"{name}_train.csv", "--test", DATA / f"{name}_test.csv"]
            alone = self.summary(*call, "--model", "alone.json")
            together = self.summary(*call, "--model", "together.json", ranks=4)
            self.assertGreaterEqual(alone["test_accuracy"], least)
            self.assertEqual(together["test_accuracy"], alone["test_accuracy"])
            self.assertEqual(together["ranks"], 4)
            self.assertEqual(self.read("alone.json"), self.read("together.json"))
