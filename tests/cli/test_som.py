"""lodemill som."""

import math
import random
import xml.dom.minidom

from support import ProgramTest


class MapTest(ProgramTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(1).gauss
        self.rows = [
            (draw(i % 3 * 8, 1), draw(0, 1), ["a <b>", "c", "d"][i % 3]) for i in range(300)
        ]
        self.write(
            "data.csv", "x,y,kind\n" + "".join("{!r},{!r},{}\n".format(*row) for row in self.rows)
        )

    def test_the_exports_agree_with_the_output_and_with_each_other(self):
        call = "som data.csv --label kind --map 4x7 --grid hexagonal --output out --model m.json"
        summary = self.summary(*call.split(), "--esom", "map", "--som-pak", "map.cod", ranks=3)
        units = [int(line) for line in self.read("out").split()]
        weights, matches, heights, pak = (
            self.read(f"map.{ending}").splitlines() for ending in ("wts", "bm", "umx", "cod")
        )
        self.assertEqual(
            weights[:2] + matches[:2] + heights[:1] + pak[:1],
            ["%4 7", "%2", "%4 7", "%300", "%4 7", "2 hexa 7 4 gaussian"],
        )
        self.assertEqual(
            matches[2:], [f"{i} {unit // 7} {unit % 7}" for i, unit in enumerate(units)]
        )
        self.assertEqual([len(line.split()) for line in heights[1:]], [7] * 4)
        self.assertEqual(
            [line.split()[:2] for line in pak[1:]], [line.split() for line in weights[2:]]
        )
        self.assertEqual(pak[1 + units[0]].split()[2], "a_<b>")
        vectors = [tuple(map(float, line.split())) for line in weights[2:]]
        error = (
            sum(min(math.dist(row[:2], vector) for vector in vectors) for row in self.rows) / 300
        )
        self.assertAlmostEqual(summary["quantisation_error"], error)
        self.assertEqual(self.run_program("predict", "m.json", "data.csv")[0], self.read("out"))

    def test_labels_are_scored_and_drawn_as_text(self):
        summary = self.summary(
            "som", "data.csv", "--label", 3, "--test", "data.csv", "--model", "m.json"
        )
        self.assertGreater(summary["test_accuracy"], 0.99)
        self.assertAlmostEqual(summary["test_quantisation_error"], summary["quantisation_error"])
        self.run_program("show", "m.json", "--plot", "u.svg", "--plot-planes", "planes.svg")
        for name, word in [("u.svg", "a <b>"), ("planes.svg", "y")]:
            texts = xml.dom.minidom.parseString(self.read(name)).getElementsByTagName("text")
            self.assertIn(word, [text.firstChild.data for text in texts])

    def test_a_codebook_is_read_back_by_its_names(self):
        call = ["som", "data.csv", "--label", "kind", "--map", "3x3"]
        self.run_program(*call, "--csv", "units.csv")
        lines = [line.split(",") for line in self.read("units.csv").splitlines()]
        self.write("turned.csv", "".join(f"{y},{x}\n" for x, y in lines))
        losses = [
            self.summary(*call, "--codebook", name)["losses"]
            for name in ("units.csv", "turned.csv")
        ]
        self.assertEqual(losses[0], losses[1])

    def test_a_libsvm_file_is_scored_only_if_its_labels_are_asked_for(self):
        self.write(
            "data.svm", "".join(f"{i % 3} 1:{x} 2:{y}\n" for i, (x, y, _) in enumerate(self.rows))
        )
        call = ["som", "data.svm", "--test", "data.svm"]
        self.assertNotIn("test_accuracy", self.summary(*call))
        self.assertGreater(self.summary(*call, "--label", 1)["test_accuracy"], 0.99)

    def test_a_map_of_a_million_units_trains_in_200_megabytes(self):
        self.run_program(
            "generate", "blobs", "--rows", 10_000, "--dimensions", 3, "--output", "b.csv"
        )
        summary = self.summary(
            "som", "b.csv", "--ignore", "label", "--map", "1000x1000", "--epochs", 1, "--radius", 2
        )
        self.assertLess(summary["peak_memory_mb"], 200)

    def test_wrong_calls_and_data_are_named(self):
        self.assertIn("--label", self.error("som", "data.csv"))
        self.assertIn(
            "even number",
            self.error(
                "som", "data.csv", "--map", "3x4", "--grid", "hexagonal", "--toroidal", status=2
            ),
        )
        self.write("start.csv", "0,0\n1,1\n2,2\n")
        self.assertIn(
            "3 units",
            self.error("som", "data.csv", "--label", 3, "--map", "2x2", "--codebook", "start.csv"),
        )
