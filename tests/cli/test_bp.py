"""lodemill bp."""

import math
import xml.dom.minidom

from support import ProgramTest


class NetworkTest(ProgramTest):
    def write_waves(self, name, columns, first=0):
        rows = [columns]
        for i in range(first, first + 600):
            a, b, kind = i * 0.618 % 1, i * 0.414 % 1, ["low", "high"][i % 2]
            values = {
                "a": a,
                "b": b,
                "kind": kind,
                "wave": 500 * math.sin(4 * a),
                "sum": a + b + i % 2,
            }
            rows.append([str(values.get(column, "")) for column in columns])
        self.write(name, "".join(",".join(row) + "\n" for row in rows))

    def test_a_regression_is_scored_by_target_and_predicts_without_them(self):
        self.write_waves("train.csv", ["wave", "a", "kind", "b", "sum"])
        self.write_waves("test.csv", ["sum", "b", "a", "wave", "kind"], 600)
        self.write_waves("new.csv", ["kind", "a", "b"], 600)
        call = "bp train.csv --target wave,5 --hidden 32,16 --test test.csv --model m.json"
        summary = self.summary(*call.split(), "--output", "out", "--plot", "p.svg", ranks=3)
        self.assertEqual(summary["widths"], [4, 32, 16, 2])
        self.assertEqual([target["name"] for target in summary["test_targets"]], ["wave", "sum"])
        lines = [line.split("\t") for line in self.read("out").splitlines()]
        errors = [
            float(line[0]) - 500 * math.sin(4 * (i * 0.618 % 1))
            for i, line in enumerate(lines, 600)
        ]
        self.assertAlmostEqual(
            summary["test_targets"][0]["rmse"], math.hypot(*errors) / math.sqrt(600)
        )
        self.assertGreater(min(target["r_squared"] for target in summary["test_targets"]), 0.99)
        self.assertEqual(self.run_program("predict", "m.json", "new.csv")[0], self.read("out"))
        self.assertIn("training, ", xml.dom.minidom.parseString(self.read("p.svg")).toxml())
        self.assertIn("4 - 32 relu - 16 relu - 2 linear", self.run_program("show", "m.json")[0])

    def test_training_goes_on_from_a_saved_classifier(self):
        self.write_waves("train.csv", ["a", "b", "sum", "kind"])
        self.write_waves("more.csv", ["kind", "sum", "b", "a"], 600)
        first = self.summary("bp", "train.csv", "--epochs", 1, "--model", "m.json")
        second = self.summary(
            "bp", "more.csv", "--start", "m.json", "--epochs", 5, "--test", "train.csv"
        )
        self.assertLess(second["losses"][0], first["losses"][0] / 2)
        self.assertEqual(second["test_accuracy"], 1)
        self.write("gaps.csv", self.read("train.csv") + "0.5,,1,low\n")
        self.assertIn("gaps.csv:602", self.error("bp", "gaps.csv", "--start", "m.json"))
        self.assertEqual(
            self.summary("bp", "gaps.csv", "--start", "m.json", "--missing", "drop")["rows"], 600
        )
        self.assertIn(
            "its own columns", self.error("bp", "train.csv", "--start", "m.json", "--ignore", "a")
        )

    def test_wrong_calls_and_data_are_named(self):
        self.write_waves("train.csv", ["a", "b", "sum", "kind"])
        self.assertIn("--hidden", self.error("bp", "train.csv", "--hidden", "0", status=2))
        self.assertIn("holds words", self.error("bp", "train.csv", "--target", "kind"))
        self.assertIn(
            "lower the --rate",
            self.error("bp", "train.csv", "--target", "sum", "--optimizer", "sgd", "--rate", 99),
        )
        self.assertIn(
            "online", self.error("bp", "train.csv", "--batch", 1, "--parallel", "data", ranks=2)
        )
