import resource
import xml.etree.ElementTree

import liblinear
from support import ProgramTest


class LinearTest(ProgramTest):
    @liblinear.needs_liblinear
    def test_liblinear_predicts_the_same_from_our_model(self):
        self.run_program("generate", "sparse", "--rows", 3000, "--features", 20, "--output", "two")
        self.run_program("generate", "sparse", "--rows", 3000, "--features", 25, "--output", "wide")
        self.write(
            "three",
            "".join(
                f"7 {line.split(' ', 1)[1]}\n" if " 3:" in line else line + "\n"
                for line in self.read("two").splitlines()
            ),
        )
        for command in ["svm", "sgd"]:
            for data in ["two", "three"]:
                self.run_program(
                    command,
                    data,
                    "--test",
                    "wide",
                    "--output",
                    "ours",
                    "--liblinear-model",
                    "model",
                )
                liblinear.predict(*(self.folder / name for name in ["wide", "model", "theirs"]))
                self.assertEqual(self.read("ours"), self.read("theirs"))

    def test_saved_models_predict_and_show(self):
        self.write("a.csv", "size,colour,kind\n" + "1,red,small\n9,red,large\n2,blue,small\n" * 20)
        self.run_program("sgd", "a.csv", "--model", "sgd.json", "--sync", "stale", ranks=2)
        self.run_program("svm", "a.csv", "--model", "svm.json", "--loss", "hinge", "-c", 10)
        lines, _ = self.run_program("predict", "sgd.json", "a.csv", "--probabilities")
        label, large, small = lines.splitlines()[1].split("\t")
        self.assertEqual(label, "large")
        self.assertGreater(float(large), 0.9)
        self.assertAlmostEqual(float(large) + float(small), 1)
        lines, _ = self.run_program("predict", "svm.json", "a.csv", "--decision-values")
        self.assertAlmostEqual(float(lines.splitlines()[1].split("\t")[1]), -1, delta=0.01)
        self.assertIn("logistic", self.error("predict", "svm.json", "a.csv", "--probabilities"))
        self.assertIn("colour = red", self.run_program("show", "svm.json", "--plot", "w.svg")[0])

    def test_two_features_are_drawn_with_the_average_settling(self):
        self.run_program("generate", "sparse", "--features", 2, "--density", 1, "--output", "a")
        self.run_program(
            "svm",
            "a",
            "--plot",
            "a.svg",
            "--subsample-size",
            50,
            "--subsamples",
            16,
            "--refine",
            "off",
            ranks=2,
        )
        picture = xml.etree.ElementTree.fromstring(self.read("a.svg"))
        self.assertIn("16 subsamples", "".join(picture.itertext()))
        self.assertGreater(len(picture.findall("{*}circle")), 1500)

    def test_the_picture_ranks_weights_whatever_the_units(self):
        rows = ["grams,tonnes,noise,kind"]
        for i in range(600):
            a, b, c = (i * step % 1 for step in (0.618, 0.414, 0.732))
            rows.append(f"{1e6 * a},{1e-3 * b},{c},{'yes' if 3 * a + b > 2 else 'no'}")
        self.write("units.csv", "\n".join(rows) + "\n")
        for ranks in (None, 3):
            self.run_program("svm", "units.csv", "--plot", "a.svg", ranks=ranks)
            texts = [each.text for each in xml.etree.ElementTree.fromstring(self.read("a.svg"))]
            grams, tonnes = texts.index("grams"), texts.index("tonnes")
            self.assertLess(grams, tonnes)
            # A bar and its value follow each name.
            self.assertAlmostEqual(float(texts[grams + 2]) / float(texts[tonnes + 2]), 3, delta=0.4)

    def test_a_file_larger_than_the_heap_trains(self):
        self.run_program("generate", "sparse", "--rows", 600_000, "--output", "a")
        cap = 200 << 20
        self.assertGreater((self.folder / "a").stat().st_size, cap)
        for call in ["svm a --refine on", "sgd a --epochs 1"]:
            summary = self.summary(
                *call.split(),
                "--test",
                "a",
                "--cache-mb",
                32,
                "--threads",
                2,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
            )
            self.assertGreater(summary["test_accuracy"], 0.915)
