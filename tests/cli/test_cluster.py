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


class SimulationTest(ProgramTest):
    def cluster(self, rows, *options):
        self.write("a.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
        return self.summary("cluster", "a.csv", *options)

    def groups(self, count, size):
        side = int(count**0.5) + 1
        labels = [i % count for i in range(count * size)]
        return [
            (random.gauss(20 * (y // side), 1), random.gauss(20 * (y % side), 1), y) for y in labels
        ]

    def setUp(self):
        super().setUp()
        random.seed(4)

    def test_each_droplet_in_a_vapour_is_a_cluster_of_its_own(self):
        rows = [(*(random.uniform(0, 100) for _ in range(3)), -1) for _ in range(30000)]
        for label in range(8):
            centre = [25 + 50 * (label >> bit & 1) for bit in range(3)]
            rows += [(*(c + random.uniform(-2, 2) for c in centre), label) for _ in range(200)]
        summary = self.cluster(rows, "--label", 4)
        self.assertEqual(summary["clusters"], 8)
        self.assertGreater(summary["adjusted_rand_index"], 0.85)

    def test_small_groups_are_found_beside_a_large_one(self):
        large = [(random.gauss(-100, 5), random.gauss(-100, 5), 50) for _ in range(30000)]
        self.assertEqual(self.cluster(large + self.groups(50, 30), "--label", 3)["clusters"], 51)

    def test_thousands_of_groups_are_scored_and_predicted(self):
        call = ["--label", 3, "--output", "found", "--model", "m.json"]
        self.assertGreater(self.cluster(self.groups(5000, 25), *call)["hit_rate"], 0.97)
        pairs = zip(
            self.run_program("predict", "m.json", "a.csv")[0].split(),
            self.read("found").split(),
            strict=True,
        )
        self.assertGreater(sum(a == b for a, b in pairs), 0.99 * 125_000)

    def test_repeated_places_are_clusters_and_rounded_columns_are_not_stripes(self):
        places = [(random.uniform(0, 99), random.uniform(0, 99)) for _ in range(30)]
        self.assertEqual(self.cluster(places * 50)["clusters"], 30)
        rounded = [(round(x), y) for x, y, _ in self.groups(3, 4000)]
        self.assertEqual(self.cluster(rounded)["clusters"], 3)

    def test_a_far_outlier_among_few_points_is_noise(self):
        self.cluster([*self.groups(2, 30), (-500, 300, 0)], "--label", 3, "--output", "found")
        self.assertEqual(self.read("found").split().count("-1"), 1)

    def test_the_weight_is_a_column_of_the_file(self):
        self.write("a.csv", "id,x,m,y\n7,0,10,0\n3,0,10,1\n9,5,4,7\n")
        call = ["dbscan", "a.csv", "--radius", 1, "--min-points", 1, "--catalogue", "c.csv"]
        for columns in [["--ignore", 1, "--weight", 3], ["--columns", "x,y", "--weight", "m"]]:
            self.summary(*call, *columns)
            self.assertRegex(self.read("c.csv"), r"\n0,2,20,0,0.5,.*\n1,1,4,5,7,")
        self.write("a.csv", "x,m\n0,1\n1,\n")
        self.assertIn("a.csv:3", self.error(*call, "--weight", "m", "--missing", "drop"))

    def test_dbscan_writes_the_same_files_on_any_ranks(self):
        rows = (f"{x},2,{y}\n" for x, y, _ in self.groups(4, 500))
        self.write("a.csv", "x,m,y\n" + "".join(rows))
        call = ["dbscan", "a.csv", "--radius", 2, "--periodic", 60, "--weight", "m"]
        call += [
            "--catalogue",
            "c.csv",
            "--output",
            "found",
            "--model",
            "m.json",
            "--plot",
            "p.svg",
        ]
        results = set()
        for ranks, table in [(None, "replicated"), (3, "replicated"), (3, "distributed")]:
            self.assertEqual(self.summary(*call, "--table", table, ranks=ranks)["clusters"], 4)
            results.add(tuple(map(self.read, ["c.csv", "found", "m.json", "p.svg"])))
        self.assertEqual(len(results), 1)
        header, first, *_ = self.read("c.csv").splitlines()
        self.assertEqual(header, "group,size,mass,centre_x,centre_y,radius,extent_x,extent_y")
        self.assertTrue(first.startswith("0,500,1000,"))
        self.assertEqual(self.run_program("predict", "m.json", "a.csv")[0], self.read("found"))
        self.assertIn("--radius", self.error("dbscan", "a.csv", status=2))
