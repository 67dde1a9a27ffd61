import shutil
import subprocess
import unittest
import xml.etree.ElementTree

from support import ProgramTest


class TreeTest(ProgramTest):
    def test_policies_do_not_change_the_model_or_the_predictions(self):
        self.run_program("generate", "agrawal", "--rows", 60000, "--output", "a.csv")
        results = set()
        for ranks, options in [
            (None, "--threads 1"),
            (None, "--threads 2 --loader stream --mpi"),
            (2, "--parallel node --loader indexed"),
            (3, "--table distributed"),
            (4, "--shape 2x2 --threads 2"),
        ]:
            self.run_program(
                "tree",
                "a.csv",
                "--model",
                "m.json",
                "--output",
                "p.txt",
                *options.split(),
                ranks=ranks,
            )
            results.add((self.read("m.json"), self.read("p.txt")))
        self.assertEqual(len(results), 1)

    def test_the_summary_has_its_fields(self):
        self.run_program("generate", "agrawal", "--rows", 2000, "--output", "a.csv")
        summary = self.summary("tree", "a.csv", "--test", "a.csv", "--prune", "none")
        self.assertEqual((summary["rows"], summary["test_accuracy"]), (2000, 1))
        for field in ["ranks", "threads", "read_seconds", "fit_seconds", "peak_memory_mb"]:
            self.assertGreater(summary[field], 0)
        self.assertIn("line 1 is the header", self.run_program("tree", "a.csv")[0])

    def test_options_reach_the_tree(self):
        self.write(
            "a.csv", "kind,c,id\n" + "".join(f"{'xyz'[i % 3]},{i % 3},{i}\n" for i in range(30))
        )
        call = ["tree", "a.csv", "--label", "kind", "--ignore", "id", "--categorical", "c"]
        self.assertEqual(self.summary(*call)["depth"], 2)
        self.assertEqual(self.summary(*call, "--category-split", "multiway")["depth"], 1)
        self.assertEqual(self.summary(*call, "--min-leaf", 11)["leaves"], 1)
        self.run_program(*call, "--max-depth", 0, "--class-weights", "z=2", "--output", "p.txt")
        self.assertEqual(self.read("p.txt"), "z\n" * 30)

    @unittest.skipUnless(shutil.which("dot"), "Graphviz is not installed")
    def test_show_draws_names_as_text(self):
        name = '<b>&amp;"\\N'
        self.write("a.tsv", f"{name}\ty\n" + "1\ta\n2\tb\n" * 20)
        self.run_program("tree", "a.tsv", "--model", "m.json")
        rules, _ = self.run_program("show", "m.json", "--plot", "m.svg", "--graphviz", "m.dot")
        self.assertIn(f"{name} > 1.5: b (20 rows)", rules)
        drawn = subprocess.check_output(["dot", "-Tsvg", self.folder / "m.dot"])
        for picture in [self.read("m.svg"), drawn]:
            self.assertIn(name, "".join(xml.etree.ElementTree.fromstring(picture).itertext()))
