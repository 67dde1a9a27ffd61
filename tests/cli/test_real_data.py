"""Checks on public data sets, in the folder that LODEMILL_DATA names."""

import os
import pathlib
import re
import subprocess
import unittest

import fashion
import liblinear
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

    def test_the_default_ensembles_score_well_on_real_data(self):
        for method, name, least in [
            ("boost", "adult", 0.872),
            ("boost", "letter", 0.965),
            ("forest", "letter", 0.958),
        ]:
            call = [method, DATA / f"{name}_train.csv", "--test", DATA / f"{name}_test.csv"]
            self.assertGreaterEqual(self.summary(*call)["test_accuracy"], least)

    @liblinear.needs_liblinear
    def test_the_solver_reaches_the_objective_of_liblinear(self):
        ours, theirs = self.folder / "ours", self.folder / "theirs"
        for data in [DATA / "heart_scale", DATA / "a9a"]:
            for loss, options, power in [
                ("squared-hinge", "-s 2 -e 1e-4", 2),
                ("hinge", "-s 3 -e 1e-3", 1),
            ]:
                liblinear.train(data, theirs, options)
                expected = liblinear.objective(data, theirs, power)
                for size in [100, 100_000]:  # By refinement, and as one subsample.
                    self.run_program(
                        "svm",
                        data,
                        "--loss",
                        loss,
                        "--subsample-size",
                        size,
                        "--liblinear-model",
                        ours,
                    )
                    self.assertAlmostEqual(
                        liblinear.objective(data, ours, power) / expected, 1, delta=1e-3
                    )

    def liblinear_accuracy(self, data, options):
        liblinear.train(data, self.folder / "theirs", options)
        return liblinear.predict(DATA / "a9a.t", self.folder / "theirs", self.folder / "labels")

    @liblinear.needs_liblinear
    def test_the_default_svm_scores_as_liblinear(self):
        summary = self.summary("svm", DATA / "a9a", "--test", DATA / "a9a.t")
        expected = self.liblinear_accuracy(DATA / "a9a", "-s 2")
        self.assertAlmostEqual(summary["test_accuracy"], expected, delta=0.002)

    @liblinear.needs_liblinear
    def test_a_rare_class_is_found_as_well_as_by_liblinear(self):
        rows = (DATA / "a9a").read_text().splitlines(keepends=True)
        common = [row for row in rows if row.startswith("-")]
        rare = [row for row in rows if not row.startswith("-")][::63]
        total = len(common) + len(rare)
        self.assertAlmostEqual(len(rare) / total, 0.005, delta=0.0002)
        self.write("thin", "".join(common + rare))
        summary = self.summary(
            "svm", "thin", "--test", DATA / "a9a.t", "--class-weights", "balanced", ranks=2
        )
        self.liblinear_accuracy(
            self.folder / "thin", f"-s 2 -w1 {total / 2 / len(rare)} -w-1 {total / 2 / len(common)}"
        )
        truth = [int(row.split()[0]) for row in (DATA / "a9a.t").read_text().splitlines()]
        pairs = list(zip(truth, map(int, self.read("labels").split()), strict=False))
        for score in summary["test_classes"]:
            label = int(score["name"])
            expected = pairs.count((label, label)) / truth.count(label)
            self.assertAlmostEqual(score["recall"], expected, delta=0.03)

    def test_the_linear_models_cope_with_raw_columns(self):
        for command in ["svm", "sgd"]:
            summary = self.summary(
                command,
                DATA / "adult_train.csv",
                "--missing",
                "mean",
                "--test",
                DATA / "adult_test.csv",
            )
            self.assertGreaterEqual(summary["test_accuracy"], 0.85)

    @liblinear.needs_liblinear
    def test_every_mode_of_sgd_scores_as_logistic_regression(self):
        expected = self.liblinear_accuracy(DATA / "a9a", "-s 0")
        for sync in ["bulk", "periodic", "final", "stale"]:
            for ranks, threads in [(None, 2), (2, 1)]:
                summary = self.summary(
                    "sgd",
                    DATA / "a9a",
                    "--test",
                    DATA / "a9a.t",
                    "--sync",
                    sync,
                    "--threads",
                    threads,
                    ranks=ranks,
                )
                self.assertAlmostEqual(summary["test_accuracy"], expected, delta=0.005)

    def test_clusters_of_any_shape_are_found_also_with_outliers_or_copies(self):
        def mean_index(change):
            indices = []
            for path in sorted((DATA / "clusters").glob("*.csv")):
                header, *rows = path.read_text().splitlines()
                self.write("a.csv", "\n".join([header, *change(rows, header.count(","))]))
                indices.append(
                    self.summary("cluster", "a.csv", "--label", "label")["adjusted_rand_index"]
                )
            return sum(indices) / len(indices)

        def with_outliers(rows, width):
            return rows + [
                ",".join(str((-10) ** (4 + (i + j) % 5)) for j in range(width)) + ",-1"
                for i in range(5)
            ]

        plain = mean_index(lambda rows, width: rows)
        self.assertGreaterEqual(plain, 0.9)
        self.assertAlmostEqual(mean_index(with_outliers), plain, delta=0.03)
        self.assertAlmostEqual(mean_index(lambda rows, width: rows * 20), plain, delta=0.03)

    def test_the_default_network_reads_letters_and_does_not_overfit(self):
        summary = self.summary("bp", DATA / "letter_train.csv", "--test", DATA / "letter_test.csv")
        self.assertGreaterEqual(summary["test_accuracy"], 0.94)
        self.assertGreaterEqual(
            self.summary("bp", DATA / "a9a", "--test", DATA / "a9a.t")["test_accuracy"], 0.845
        )

    def test_a_network_knows_clothes_after_ten_epochs(self):
        train, test = (fashion.write_csv(part, self.folder) for part in ("train", "t10k"))
        summary = self.summary("bp", train, "--test", test, "--hidden", 256, "--epochs", 10)
        self.assertGreaterEqual(summary["test_accuracy"], 0.89)

    def test_nettalk_pronounces_unseen_words(self):
        program = pathlib.Path(os.environ["LODEMILL_EXAMPLES"]) / "example-nettalk"
        text = subprocess.check_output([program, DATA / "nettalk.data", "mill"], text=True)
        scores = dict(re.findall(r"(\S+): ([\d.]+)%", text))
        self.assertGreaterEqual(float(scores["203-80-26"]), 87)
        self.assertGreaterEqual(float(scores["softmax"]), 90)
        self.assertIn("mill /mIl-/", text)

    def test_a_map_verifies_faces(self):
        program = pathlib.Path(os.environ["LODEMILL_EXAMPLES"]) / "example-faces"
        call = [program, DATA / "orl_faces_8x8.csv"]
        accepts, rejects = re.findall(r"([\d.]+)%", subprocess.check_output(call, text=True))
        self.assertLessEqual(float(accepts), 5)
        self.assertLessEqual(float(rejects), 8)
        for row, verdict in [("12", "accepted"), ("300", "refused")]:
            self.assertIn(
                verdict, subprocess.check_output([*call, "2", row], cwd=self.folder, text=True)
            )
        self.assertIn("</svg>", self.read("face.svg"))
