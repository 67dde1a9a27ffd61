"""Files that could be misread in silence give the right model, or a message with the cause."""

import gzip
import lzma
import random

from support import ProgramTest

CLASSIFIERS = ["tree", "svm", "sgd", "bp"]
draw = random.Random(3)
ROWS = [(round(draw.gauss(i % 2 * 4, 1), 2), "ab"[i % 2]) for i in range(60)]


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [[header], *rows])


class InputsTest(ProgramTest):
    def train(self, command, text, *more, **how):
        self.write("data", text)
        summary = self.summary(command, "data", "--model", "m.json", *more, **how)
        return summary, self.read("m.json")

    def test_any_well_formed_archive_is_read(self):
        text = table("x,y", ROWS).encode()
        wide = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 1 << 27}]
        for packed in [
            lzma.compress(text, filters=wide),
            gzip.compress(text) + bytes(512),
            gzip.compress(text[:99]) + gzip.compress(text[99:]),
            lzma.compress(text[:99]) + bytes(4) + lzma.compress(text[99:]),
        ]:
            self.assertEqual(self.train("tree", packed)[1], self.train("tree", text)[1])
        self.write("data", gzip.compress(text) + b"more rows")
        self.assertIn("damaged", self.error("tree", "data"))

    def test_the_svm_refuses_a_bad_row_that_it_never_draws(self):
        rows = [f"{i % 2} 1:{i % 2} 7:{i % 5}\n" for i in range(60_000)]
        call = ["svm", "data", "--subsamples", 1, "--subsample-size", 10, "--refine", "off"]
        for bad in ["1 7:oops\n", "1 1:1 7:\n", "1 1:1 7\n", "1 7:1 07:2\n"]:
            self.write("data", "".join([*rows[:40_001], bad, *rows[40_001:]]))
            for more in [["--loader", "stream"], ["--index", "index"]]:
                self.assertIn("data:40002: ", self.error(*call, *more))
        self.assertIn("data:40002: ", self.error(*call, ranks=3))

    def test_libsvm_rows_without_labels_serve_where_none_is_needed(self):
        bare = "".join(f"0:{x} 2:{i % 3}\n" for i, (x, _) in enumerate(ROWS))
        labelled = "".join(f"{i % 2} {row}" for i, row in enumerate(bare.splitlines(True)))
        for command in ["cluster", "som"]:
            self.assertEqual(self.train(command, bare)[1], self.train(command, labelled)[1])
        self.train("svm", labelled)
        self.write("bare", bare)
        self.assertEqual(*(self.run_program("predict", "m.json", f)[0] for f in ("bare", "data")))

    def test_a_row_without_a_label_is_refused_or_dropped(self):
        gappy = table("x,y", [*ROWS[:30], (7, ""), *ROWS[30:]])
        for command in [*CLASSIFIERS, "cluster", "som"]:
            call = ["--label", "y", "--missing", "drop", "--output", "p"]
            summary, _ = self.train(command, gappy, *call, ranks=2)
            rows = 60 if command in CLASSIFIERS else 61  # A label only scores the others.
            self.assertEqual((summary["rows"], len(self.read("p").split())), (rows, 61), command)
            self.assertRegex(self.error(command, "data", "--label", "y"), "data:32: .*--missing")
        clean = self.train("tree", table("x,y", ROWS))[1]
        self.assertEqual(self.train("tree", gappy, "--missing", "drop")[1], clean)

    def test_labels_that_only_look_alike_stay_apart_with_a_warning(self):
        for command in CLASSIFIERS:
            for names in [["1.1", "1.10"], ["007", "7"], ["YES", "Yes"]]:
                summary, _ = self.train(
                    command, table("x,y", [(x, names[y == "b"]) for x, y in ROWS])
                )
                self.assertEqual(summary["classes"], names)
                self.assertIn(f'"{names[0]}", "{names[1]}" in column "y"', summary["warnings"][0])

    def test_true_and_false_are_numbers_where_numbers_are_needed(self):
        for command in ["cluster", "som"]:
            digits = self.train(command, table("x,b", [(x, int(y == "a")) for x, y in ROWS]))[1]
            expected = self.run_program("predict", "m.json", "data")[0]
            words = table("x,b", [(x, "TRUE" if y == "a" else "false") for x, y in ROWS])
            self.assertEqual(self.train(command, words)[1], digits)
            self.assertEqual(self.run_program("predict", "m.json", "data")[0], expected)

    def test_a_column_that_counts_the_rows_is_left_out_or_named(self):
        rows = [(i + 1, *row) for i, row in enumerate(sorted(ROWS, key=lambda row: row[1]))]
        for command in CLASSIFIERS:
            for name in ["Id", "No", "Unnamed: 0"]:
                summary, _ = self.train(command, table(f"{name},x,y", rows))
                self.assertEqual(summary["features"], 1)
                self.assertIn(f'"{name}" counts the rows', summary["notes"][1])
            self.assertEqual(self.summary(command, "data", "--columns", "1,x")["features"], 2)
            summary, _ = self.train(command, table("step,x,y", rows))
            self.assertEqual(summary["features"], 2)
            self.assertIn('"step" counts the rows', summary["warnings"][0])

    def test_measurements_are_not_classes(self):
        fractions = [(i % 7, i % 45 / 2) for i in range(900)]
        prices = [(i % 7, 100 + i * 7 // 10) for i in range(300)]
        for command in CLASSIFIERS:
            for rows in (fractions, prices):
                self.write("data", table("x,y", rows))
                self.assertIn("--target", self.error(command, "data"))
            self.write("data", "".join(f"{y} 1:{x}\n" for x, y in fractions))
            self.assertIn("--target", self.error(command, "data"))
        summary, _ = self.train("tree", table("x,y", fractions), "--categorical", "y")
        self.assertEqual(len(summary["classes"]), 45)
        self.train("tree", table("x,stars", [(i % 7, i % 10 / 2) for i in range(100)]))

    def test_two_comments_that_may_each_be_the_header_are_named(self):
        text = "# depth kind\n# fathoms code\n" + "".join(
            f"{x} {i % 2}\n" for i, (x, _) in enumerate(ROWS)
        )
        self.assertIn("line 1 or on line 2", self.train("tree", text)[0]["warnings"][0])
        self.assertEqual(self.train("tree", text, "--label", "kind")[0]["warnings"], [])

    def test_skip_and_the_marks_apply_to_the_test_file_too(self):
        self.write("test", "7\nx,y\n-9999,b\n")
        text = "7\n" + table("x,y", [*ROWS, *[(-9999, "b")] * 9])
        call = ["--skip", 1, "--missing-values", "-9999,?", "--test", "test"]
        self.assertEqual(self.train("tree", text, *call)[0]["test_accuracy"], 1)
        self.assertRegex(self.error("svm", "data", *call), "data:63: .*missing")

    def test_a_wide_file_keeps_a_column_that_counts_only_its_first_rows(self):
        filler = ",0.123456789" * 150
        numbers = [*range(70), *(37 * i % 100 for i in range(330))]
        rows = "".join(f"{number}{filler},{int(number < 50)}\n" for number in numbers)
        self.write("wide.csv", "No" + "".join(f",x{i}" for i in range(150)) + ",y\n" + rows)
        self.assertEqual(self.summary("tree", "wide.csv")["importance"], {"No": 1})
