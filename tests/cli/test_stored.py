"""Models and checkpoints that earlier releases wrote must open, whole, in this one.

Each folder of tests/stored holds one release's files, which are never written again: generated
data, what that release trained on it, its predictions, and in cases.json the commands.
"""

import json
import pathlib
import shutil

from support import ProgramTest

RELEASES = sorted((pathlib.Path(__file__).parents[1] / "stored").iterdir())


class StoredTest(ProgramTest):
    def cases(self, kind):
        self.assertTrue(RELEASES)
        for release in RELEASES:
            shutil.copytree(release, self.folder, dirs_exist_ok=True)
            yield from json.loads(self.read("cases.json"))[kind].items()

    def assert_predicts(self, model, name, case, tolerance=1e-9):
        lines = self.run_program("predict", model, *case["predict"].split())[0].splitlines()
        regresses = "--target" in case["command"]
        for line, stored in zip(lines, self.read(f"{name}.predicted").splitlines(), strict=True):
            cells = zip(line.split("\t"), stored.split("\t"), strict=True)
            if not regresses:
                self.assertEqual(*next(cells), name)
            for ours, theirs in cells:
                self.assertAlmostEqual(float(ours), float(theirs), delta=tolerance, msg=name)

    def assert_same_quality(self, name, case):
        """For a run whose remaining steps differ from those that its release would have taken."""
        data = case["predict"].split()[0]
        self.run_program(
            *case["command"].split(),
            "--model",
            "stored.json",
            "--checkpoint",
            f"{name}.finished",
            "--resume",
        )
        ours, theirs = (
            self.summary("predict", model, data)["test_accuracy"]
            for model in ("resumed.json", "stored.json")
        )
        self.assertGreaterEqual(ours, theirs - 0.021, name)

    def resume(self, checkpoint, case):
        call = [*case["command"].split(), "--checkpoint", checkpoint, "--resume"]
        summary = self.summary(*call, "--model", "resumed.json")
        self.assertEqual(summary["epochs"], case["epochs"], checkpoint)
        return summary

    def test_a_stored_model_predicts_and_scores_as_it_did(self):
        for name, case in self.cases("models"):
            self.assert_predicts(f"{name}.json", name, case)
            scores = self.summary("predict", f"{name}.json", case["predict"].split()[0])
            self.assertEqual(scores.get("test_accuracy"), case["accuracy"], name)
            self.run_program("show", f"{name}.json", "--plot", "picture.svg")

    def test_a_finished_checkpoint_gives_its_model(self):
        for name, case in self.cases("checkpoints"):
            notes = self.resume(f"{name}.finished", case)["notes"]
            self.assertIn(f"resumed after epoch {case['epochs']}", notes)
            # Weights in floats are rounded again when they are rewritten for another scaling.
            self.assert_predicts("resumed.json", name, case, 1e-5 if case.get("rescaled") else 1e-9)

    def test_an_unfinished_checkpoint_ends_as_the_unbroken_run_did(self):
        for name, case in self.cases("checkpoints"):
            summary = self.resume(f"{name}.unfinished", case)
            losses = case["unfinished_losses"]
            self.assertIn(f"resumed after epoch {len(losses)}", summary["notes"])
            for ours, theirs in zip(summary["losses"][: len(losses)], losses, strict=True):
                self.assertAlmostEqual(ours, theirs, delta=1e-9, msg=name)
            if case["command"].startswith("sgd") or case.get("rescaled"):
                self.assert_same_quality(name, case)
                continue
            # The remaining epochs of a network in floats round by the instruction set.
            in_floats = case["command"].startswith("bp") and "float64" not in case["command"]
            self.assert_predicts("resumed.json", name, case, 1e-3 if in_floats else 1e-9)

    def test_a_migrated_run_can_be_resumed_again(self):
        for name, case in self.cases("checkpoints"):
            self.resume(f"{name}.unfinished", case)
            model = self.read("resumed.json")
            notes = self.resume(f"{name}.unfinished", case)["notes"]
            self.assertIn(f"resumed after epoch {case['epochs']}", notes)
            self.assertEqual(self.read("resumed.json"), model, name)
