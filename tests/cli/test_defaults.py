"""Ordinary data on which a method must be right with no options."""

import itertools
import math
import random

from support import ProgramTest

MODES = ["bulk", "periodic", "final", "stale"]


def area_under_curve(scores, truth):
    """The chance that a positive row outranks a negative one; a tie counts half."""
    area = negatives = 0
    for _, tied in itertools.groupby(sorted(zip(scores, truth, strict=True)), lambda pair: pair[0]):
        labels = [label for _, label in tied]
        area += sum(labels) * (negatives + labels.count(False) / 2)
        negatives += labels.count(False)
    return area / negatives / sum(truth)


class DefaultsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.random = random.Random(5)

    def normals(self, count):
        return [self.random.gauss(0, 1) for _ in range(count)]

    def save(self, name, rows):
        header = [*(f"x{i}" for i in range(len(rows[0]) - 1)), "y"]
        self.write(name, "".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))

    def generate(self, row, count, test_count=1000):
        """Writes train.csv and test.csv from calls of `row`, and returns the rows of both."""
        parts = [[row() for _ in range(size)] for size in (count, test_count)]
        self.save("train.csv", parts[0])
        self.save("test.csv", parts[1])
        return parts

    def score(self, command, *options, train="train.csv", test="test.csv"):
        summary = self.summary(command, train, "--test", test, *options)
        return summary.get("test_accuracy") or summary["test_targets"][0]["r_squared"]

    def probabilities(self, command, *options):
        self.score(command, "--probabilities", "--output", "p.txt", *options)
        return [list(map(float, line.split()[1:])) for line in self.read("p.txt").splitlines()]


class TreeTest(DefaultsTest):
    def test_a_column_of_many_random_words_does_no_harm(self):
        def row():
            x, noise = self.normals(2)
            return x, f"t{self.random.randrange(1500)}", int(x + 0.7 * noise > 0)

        self.generate(row, 3000)
        for options in [[], ["--criterion", "entropy"], ["--category-split", "multiway"]]:
            without = self.score("tree", "--ignore", "x1", *options)
            self.assertGreater(self.score("tree", *options), without - 0.01)

    def test_wide_categories_do_not_swamp_many_classes(self):
        sizes = [6, 9, 12, 300, 1000]
        effects = [[self.normals(12) for _ in range(size)] for size in sizes]

        def row():
            codes = [self.random.randrange(size) for size in sizes]
            own = [effect[code] for effect, code in zip(effects, codes, strict=True)]
            votes = [a + b + c + 0.5 * (d + e) for a, b, c, d, e in zip(*own, strict=True)]
            return *(f"c{code}" for code in codes), votes.index(max(votes))

        self.generate(row, 12000, 3000)
        self.assertGreater(self.score("tree"), self.score("tree", "--ignore", "x3,x4") - 0.03)

    def test_a_rare_class_is_ranked_though_it_is_nowhere_the_majority(self):
        def row():
            x = self.normals(3)
            return *x, int(self.random.random() < (0.2 if min(x[:2]) > 0.7 else 0.002))

        _, test = self.generate(row, 6000, 6000)
        truth = [row[-1] == 1 for row in test]
        plain = self.probabilities("tree")
        self.assertGreater(min(map(min, plain)), 0)
        area = area_under_curve([p[1] for p in plain], truth)
        self.assertGreater(area, 0.87)
        weighted = self.probabilities("tree", "--class-weights", "balanced")
        self.assertGreater(area_under_curve([p[1] for p in weighted], truth), area - 0.02)

    def test_a_lower_confidence_never_gives_more_leaves(self):
        centres = [self.normals(6) for _ in range(10)]

        def row():
            label = self.random.randrange(10)
            return *(round(c + self.random.gauss(0, 1), 1) for c in centres[label]), label

        self.generate(row, 700)
        leaves = [
            self.summary("tree", "train.csv", "--confidence", 0.5 * 0.7**step)["leaves"]
            for step in range(25)
        ]
        self.assertEqual(leaves, sorted(leaves, reverse=True))
        self.assertLess(leaves[-1], leaves[0] / 2)


class ScalingTest(DefaultsTest):
    def test_a_spread_that_is_rounding_noise_is_none(self):
        def rows(values):
            return [(x, self.random.choice(values), int(x > 0)) for x in self.normals(300)]

        for values in [[0.3, 0.1 + 0.2], [0, 0.1 + 0.2 - 0.3], [0.3, 0.30000001]]:
            self.save("train.csv", rows(values))
            self.save("test.csv", rows([values[0] + 1e-4]))
            for call in [["svm"], ["sgd"], ["bp"], ["som", "--standardize", "--label", "y"]]:
                self.assertGreater(self.score(*call), 0.97, (call, values))

    def test_the_class_may_lie_in_a_small_difference_of_wide_columns(self):
        def row(others):
            start = 1.7e9 + self.random.uniform(0, 3e7)
            length = self.random.expovariate(1 / 3600)
            return start, *self.normals(others), start + length, int(length > 2500)

        self.generate(lambda: row(20), 3000)
        self.assertGreater(self.score("svm"), 0.97)
        for mode in MODES:
            self.assertGreater(self.score("sgd", "--sync", mode, "--threads", 2), 0.97, mode)
        self.generate(lambda: row(300), 3000)
        self.assertGreater(self.score("svm"), 0.9)

    def test_the_class_may_lie_in_the_residuals_of_common_factors(self):
        loadings, effects = self.normals(40), self.normals(40)

        def row():
            factor, *own = self.normals(41)
            score = sum(x * effect for x, effect in zip(own, effects, strict=True))
            return *(80 * factor * a + x for a, x in zip(loadings, own, strict=True)), int(
                score > 0
            )

        self.generate(row, 1000)
        for command in ["svm", "sgd"]:
            self.assertGreater(self.score(command), self.score(command, "--no-standardize") - 0.02)

    def test_libsvm_and_csv_give_one_result(self):
        def row():
            a, b, c = self.normals(3)
            return a, 1013 + 5 * b, 500 * c if c > 1 else 0, int(a + b > 0)

        for name, rows in zip(["train", "test"], self.generate(row, 2000), strict=True):
            pairs = (" ".join(f"{i + 1}:{x}" for i, x in enumerate(r[:-1]) if x) for r in rows)
            self.write(
                f"{name}.svm", "".join(f"{r[-1]} {p}\n" for r, p in zip(rows, pairs, strict=True))
            )
        for command in ["svm", "sgd", "bp"]:
            dense = self.score(command)
            self.assertGreater(dense, 0.98)
            sparse = self.score(command, train="train.svm", test="test.svm")
            self.assertAlmostEqual(sparse, dense, delta=0.003)

    def test_a_feature_without_a_weight_still_counts_for_the_width(self):
        self.write("a.svm", "1 0:1 2:1\n-1 0:-1 2:1\n" * 10)
        self.assertEqual(self.summary("svm", "a.svm")["features"], 3)

    def test_a_marker_for_missing_values_is_named_however_often_it_occurs(self):
        rows = [[a, 50 + b, int(a > 0)] for a, b in (self.normals(2) for _ in range(30000))]
        self.save("clean.csv", rows)
        for count in [2, 3000]:
            for row in rows[7 : 7 + count]:
                row[1] = -9999
            self.save("marked.csv", rows)
            for call in [["svm"], ["sgd"], ["bp", "--epochs", 1]]:
                (warning,) = self.summary(*call, "marked.csv")["warnings"]
                self.assertRegex(warning, '"x1".*-9999.*--missing-values')
                self.assertEqual(self.summary(*call, "clean.csv")["warnings"], [])

    def test_filling_in_features_leaves_out_only_the_rows_without_a_label(self):
        rows = "".join(
            f"{i % 7},{'' if i % 5 == 0 else i % 3},{'ab'[i % 7 > 3]}\n" for i in range(200)
        )
        self.write("all.csv", "x,z,y\n" + rows + "1,2,\n" * 9)
        for method in ["tree", "svm", "sgd", "bp"]:
            self.assertEqual(self.summary(method, "all.csv", "--missing", "mean")["rows"], 200)
        for method in ["cluster", "som"]:
            call = [method, "all.csv", "--missing", "mean", "--output"]
            self.assertEqual(self.summary(*call, "with.txt", "--label", "y")["rows"], 209)
            self.run_program(*call, "without.txt", "--ignore", "y")
            self.assertEqual(self.read("with.txt"), self.read("without.txt"))

    def test_dates_are_not_silently_categories(self):
        for form, warnings in [("2024-{:02}-{:02}", 1), ("{}/{}/24", 1), ("shop {}-{}", 0)]:
            rows = (f"{form.format(1 + i % 12, 1 + i % 7)},{i % 2}\n" for i in range(900))
            self.write("a.csv", "day,y\n" + "".join(rows))
            found = self.summary("tree", "a.csv")["warnings"]
            self.assertEqual(sum('"day" has dates' in warning for warning in found), warnings)

    def test_a_map_standardises_mixed_units_but_not_pixels_or_coordinates(self):
        def row():
            label = self.random.randrange(2)
            return *(5e4 + 2e4 * x for x in self.normals(3)), self.random.gauss(label, 0.1), label

        def says_so(row):
            self.generate(row, 800)
            notes = self.summary("som", "train.csv", "--label", "y")["notes"]
            return any("standardised" in note for note in notes)

        self.assertTrue(says_so(row))
        self.assertGreater(self.score("som", "--label", "y"), 0.97)
        self.assertLess(self.score("som", "--label", "y", "--no-standardize"), 0.7)
        draw = self.random.random
        self.assertFalse(says_so(lambda: (100 * draw(), 100 * draw(), 2 * draw(), 0)))
        self.assertFalse(says_so(lambda: (int(256 * draw()), int(draw() < 0.01), 0)))


class SgdTest(DefaultsTest):
    def test_long_tailed_words_are_learnt_as_well_as_by_the_exact_solver(self):
        shares = list(itertools.accumulate(1 / (rank + 10) for rank in range(20000)))
        effects = [x * (1 if rank < 500 else 0.1) for rank, x in enumerate(self.normals(20000))]

        def line():
            words = sorted(set(self.random.choices(range(20000), cum_weights=shares, k=40)))
            values = [math.log(word + 10) / 45 for word in words]
            score = sum(value * effects[word] for word, value in zip(words, values, strict=True))
            pairs = (f"{word + 1}:{value:.4f}" for word, value in zip(words, values, strict=True))
            return f"{int(score > 0)} {' '.join(pairs)}\n"

        files = {"train": "train.svm", "test": "test.svm"}
        self.write("train.svm", "".join(line() for _ in range(15000)))
        self.write("test.svm", "".join(line() for _ in range(3000)))
        exact = self.score("svm", "--loss", "hinge", **files)
        for mode in MODES:
            found = self.score("sgd", "--loss", "hinge", "--sync", mode, "--threads", 2, **files)
            self.assertGreater(found, exact - 0.02, mode)

    def test_the_default_epochs_end_at_the_optimum(self):
        def row():
            common, *own = self.normals(9)
            return *(common + 0.1 * x for x in own), int(sum(own[:4]) - sum(own[4:]) > common)

        self.generate(row, 20000)
        short, long = (self.summary("sgd", "train.csv", *more) for more in [[], ["--epochs", 300]])
        self.assertLess(short["epochs"], 40)
        self.assertLess(short["losses"][-1], 1.02 * long["losses"][-1])


class NetworkTest(DefaultsTest):
    def test_a_small_noisy_table_is_not_overfitted(self):
        def row():
            *x, noise = self.normals(11)
            return *x, x[0] + x[1] + noise

        self.generate(row, 300, 3000)
        self.assertGreater(self.score("bp", "--target", "y"), 0.57)

    def test_a_smooth_function_is_fitted_from_few_rows_or_many(self):
        for count in [1500, 20000]:
            self.generate(lambda: (x := self.random.uniform(0, 10), math.sin(3 * x)), count)
            self.assertGreater(self.score("bp", "--target", "y"), 0.95)

    def test_validation_leaves_a_rare_class_its_rows(self):
        rows = [[*self.normals(10), 0] for _ in range(1500)]
        for label in range(1, 12):
            rows[100 * label][-1] = label
        self.save("train.csv", rows)
        self.assertEqual(
            self.score("bp", test="train.csv"),
            self.score("bp", "--validation", 0, test="train.csv"),
        )

    def surface(self, name, count, width):
        points = ([self.random.uniform(0, width) for _ in range(2)] for _ in range(count))
        self.save(name, [(1000 + a, b, math.sin(3 * a) * b + a * a) for a, b in points])

    def test_training_on_from_a_corner_is_as_good_as_a_fresh_start(self):
        self.surface("train.csv", 4000, 2)
        self.surface("test.csv", 1000, 2)
        for width in [0.3, 0.001]:
            self.surface("corner.csv", 400, width)
            self.run_program("bp", "corner.csv", "--target", "y", "--model", "m.json")
            self.assertGreater(self.score("bp", "--start", "m.json"), 0.99)

    def test_a_few_new_rows_do_not_undo_a_good_model(self):
        self.surface("train.csv", 6000, 2)
        self.surface("test.csv", 1000, 2)
        good = self.score("bp", "--target", "y", "--model", "m.json")
        for count, width in [(1, 2), (20, 0.2), (20, 4)]:
            self.surface("few.csv", count, width)
            self.assertGreater(self.score("bp", "--start", "m.json", train="few.csv"), good - 0.01)
