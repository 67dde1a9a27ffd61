"""Forests, boosting and regression trees, and the options that judge any supervised model."""

import csv
import random
import statistics
from xml.etree import ElementTree

from support import ProgramTest


class EnsemblesTest(ProgramTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(3)
        for name, rows in [("train.csv", 900), ("test.csv", 300)]:
            lines = ["code,size,<town>,noise,mass,price,kind"]
            for i in range(rows):
                size, town = draw.uniform(0, 10), draw.choice("abcd")
                price = size * (1 + "abcd".index(town)) + draw.gauss(0, 1)
                kind = "dear" if price > 12 else "cheap"
                lines.append(
                    f'"=n,{i}",{size:.3f},{town},{draw.random():.3f},{1 + i % 3},{price:.3f},{kind}'
                )
            self.write(name, "\n".join(lines) + "\n")
        self.real = ["train.csv", "--target", "price", "--ignore", "code,kind", "--weight", "mass"]
        self.classes = ["train.csv", "--ignore", "code,price", "--weight", "mass"]

    def test_each_method_predicts_a_target_alike_on_any_ranks_and_from_its_file(self):
        truth = [float(line.split(",")[-2]) for line in self.read("test.csv").split()[1:]]
        for method in ["tree", "forest", "boost"]:
            call = [method, *self.real, "--test", "test.csv"]
            score = self.summary(*call, "--model", "a.json", "--output", "a.txt")["test_targets"][0]
            self.assertGreater(score["r_squared"], 0.97)
            errors = [
                abs(float(a) - b) for a, b in zip(self.read("a.txt").split(), truth, strict=True)
            ]
            self.assertAlmostEqual(score["mae"], statistics.fmean(errors))
            self.run_program(*call, "--model", "b.json", "--parallel", "data", ranks=2)
            self.assertEqual(self.read("a.json"), self.read("b.json"))
            self.assertEqual(
                self.run_program("predict", "a.json", "test.csv")[0], self.read("a.txt")
            )
            self.assertIn("size", self.run_program("show", "a.json", "--plot", "a.svg")[0])

    def test_every_supervised_method_is_judged(self):
        for method in ["tree", "forest", "boost", "svm", "sgd", "bp"]:
            summary = self.summary(
                method, *self.classes, "--test", "test.csv", "--cv", 3, "--importance"
            )
            self.assertEqual(summary["cv_rows"], 900)
            self.assertEqual(sum(map(sum, summary["test_confusion"])), 300)
            self.assertGreater(min(summary["cv_auc"], summary["test_auc"]), 0.95)
            self.assertEqual("cv_log_loss" in summary, method != "svm")
            self.assertGreater(summary["permutation_importance"]["size"], 0.2)
            self.assertLess(summary["permutation_importance"].get("noise", 0), 0.02)
        call = ["forest", *self.real, "--cv", 4, "--trees", 10]
        alone, together = (self.summary(*call, ranks=n)["cv_targets"][0] for n in [None, 3])
        self.assertAlmostEqual(alone["rmse"], together["rmse"])

    def test_kept_columns_lead_each_line_as_text(self):
        call = [
            "forest",
            "train.csv",
            "--target",
            "price",
            "--keep",
            "code,kind",
            "--model",
            "m.json",
        ]
        summary = self.summary(
            *call, "--test", "test.csv", "--output", "p.txt", "--spread", ranks=2
        )
        self.assertEqual(summary["features"], 4)
        rows = [line.split("\t") for line in self.read("p.txt").splitlines()]
        self.assertEqual([row[0] for row in rows], [f"=n,{i}" for i in range(300)])
        self.assertEqual({len(row) for row in rows}, {4})
        self.run_program("predict", "m.json", "test.csv", "--keep", 1, "--output", "p.csv")
        self.assertNotIn(self.read("p.csv").lstrip('"')[0], "=n")
        self.assertEqual({len(row) for row in csv.reader(self.read("p.csv").splitlines())}, {2})
        self.assertIn("no column", self.error("predict", "m.json", "test.csv", "--keep", "other"))

    def test_the_picture_has_the_importance_and_the_learning_curve(self):
        self.run_program("boost", *self.classes, "--plot", "b.svg")
        texts = {each.text for each in ElementTree.fromstring(self.read("b.svg"))}
        self.assertLessEqual({"<town>", "size", "round"}, texts)

    def test_boosting_goes_on_from_a_model(self):
        for name, options in [("a", ["--trees", 5]), ("whole", ["--trees", 8])]:
            self.run_program("boost", *self.real, *options, "--model", f"{name}.json")
        self.run_program(
            "boost",
            "train.csv",
            "--weight",
            "mass",
            "--start",
            "a.json",
            "--trees",
            3,
            "--model",
            "b.json",
        )
        self.assertEqual(self.read("b.json"), self.read("whole.json"))
        summary = self.summary("boost", "train.csv", "--start", "a.json", "--trees", 3, "--cv", 2)
        self.assertEqual(summary["cv_targets"][0]["rows"], 900)

    def test_a_libsvm_file_may_have_a_real_target(self):
        self.write("a.svm", "".join(f"{i / 7:.3f} {i % 5 + 2}:1 9:{i}\n" for i in range(300)))
        for method in ["tree", "forest", "boost"]:
            summary = self.summary(method, "a.svm", "--target", 1, "--test", "a.svm")
            self.assertGreater(summary["test_targets"][0]["r_squared"], 0.99)
        self.assertIn("--target", self.error("boost", "a.svm"))

    def test_a_row_of_totals_is_refused(self):
        self.write("a.csv", "x,y\n" + "".join(f"{i},{i}\n" for i in range(30)) + ",435\n")
        self.assertIn("row of totals", self.error("boost", "a.csv", "--target", "y", ranks=2))

    def test_a_bad_weight_is_refused_with_its_line(self):
        self.write("a.csv", "x,w,y\n1,1,a\n2,-3,b\n")
        for method in ["boost", "svm"]:
            self.assertRegex(self.error(method, "a.csv", "--weight", "w"), "a.csv:3: .*negative")
