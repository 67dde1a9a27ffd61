import random
import xml.etree.ElementTree

from support import ProgramTest


class ClusterTest(ProgramTest):
    def test_ten_clusters_in_ten_dimensions_are_found_and_assigned(self):
        for separation, least in [(14, 0.99), (6, 0.95)]:
            for seed in [1, 2, 3]:
                self.run_program(
                    "generate",
                    "blobs",
                    "--separation",
                    separation,
                    "--seed",
                    seed,
                    "--output",
                    "a.csv",
                )
                summary = self.summary(
                    "cluster", "a.csv", "--label", "label", "--output", "found", "--model", "m.json"
                )
                self.assertEqual(summary["clusters"], 10)
                self.assertGreaterEqual(summary["hit_rate"], least)
                if separation == 14:
                    assigned = self.run_program("predict", "m.json", "a.csv")[0].split()
                    same = sum(
                        a == b for a, b in zip(assigned, self.read("found").split(), strict=False)
                    )
                    self.assertGreaterEqual(same, 99_000)

    def test_noise_or_one_gaussian_is_at_most_one_cluster(self):
        for dimensions in [1, 2, 3, 10]:
            for draw in [random.random, lambda: random.gauss(0, 1)]:
                splits = 0
                for seed in range(20):
                    random.seed(seed)
                    rows = (
                        ",".join(f"{draw():.6f}" for _ in range(dimensions)) for _ in range(5000)
                    )
                    self.write("a.csv", "\n".join(rows))
                    splits += self.summary("cluster", "a.csv")["clusters"] > 1
                self.assertLessEqual(splits, 1, (dimensions, draw))

    def test_ranks_and_tables_change_no_output(self):
        self.run_program(
            "generate", "blobs", "--rows", 30000, "--dimensions", 4, "--output", "a.csv"
        )
        for method in ["", "--threshold 3 --level 5 --bounds 0:1"]:
            results = set()
            for ranks, options in [
                (None, "--threads 1"),
                (2, "--threads 2"),
                (3, "--table distributed"),
            ]:
                self.run_program(
                    "cluster",
                    "a.csv",
                    "--label",
                    5,
                    "--model",
                    "m",
                    "--output",
                    "p",
                    "--plot",
                    "a.svg",
                    "--plot-columns",
                    "x3,2",
                    *method.split(),
                    *options.split(),
                    ranks=ranks,
                )
                results.add(tuple(map(self.read, ["m", "p", "a.svg"])))
            self.assertEqual(len(results), 1)
        picture = xml.etree.ElementTree.fromstring(self.read("a.svg"))
        for shape in ["rect", "circle", "polyline"]:
            self.assertGreater(len(picture.findall("{*}" + shape)), 100)
        self.assertIn("level 5", self.run_program("show", "m", "--plot", "b.svg")[0])

    def test_a_grid_of_level_15_solves_and_one_too_large_is_refused(self):
        self.run_program(
            "generate", "blobs", "--rows", 20000, "--dimensions", 2, "--output", "a.csv"
        )
        summary = self.summary("cluster", "a.csv", "--label", 3, "--level", 15, "--lambda", 1e-5)
        self.assertEqual((summary["grid_points"], summary["converged"]), (458753, True))
        self.assertIn("set --level to at most", self.error("cluster", "a.csv", "--level", 24))
