"""Exports beside ONNX Runtime, and imports beside the tools that wrote them."""

import io
import json
import pathlib
import shutil

import numpy
import onnx
import onnxruntime
from onnx import helper

from support import ProgramTest

FILES = pathlib.Path(__file__).parents[1] / "onnx"


def numbers(text):
    return numpy.loadtxt(io.StringIO(text), ndmin=2)


class Export(ProgramTest):
    def setUp(self):
        super().setUp()
        random = numpy.random.default_rng(3)
        x = numpy.column_stack(
            [
                random.integers(1, 12, 1500) / 10,
                1.7e9 + random.integers(0, 900, 1500),
                random.integers(0, 45, 1500),
                numpy.exp(3 * random.normal(size=1500)),
                random.integers(0, 3, 1500),
            ]
        )
        effects = random.normal(size=45)[x[:, 2].astype(int)] + x[:, 4] % 2
        y = 3 * x[:, 0] + numpy.sin(x[:, 1] / 90) + effects + numpy.log(x[:, 3]) / 3
        gaps = random.random(x.shape) < 0.06
        self.x = numpy.where(gaps, numpy.nan, x)
        self.y = y + 2 * gaps[:, 0] - 2 * gaps[:, 2]

    def write_rows(self, name, x, **truths):
        lines = [",".join(["a", "t", "kind", "size", "shade", *truths])]
        for i, row in enumerate(x.tolist()):
            cells = [f"k{int(v):02}" if j in (2, 4) and v == v else v for j, v in enumerate(row)]
            cells += [each[i] for each in truths.values()]
            lines.append(",".join("" if cell != cell else str(cell) for cell in cells))
        self.write(name, "\n".join(lines) + "\n")

    def rows_to_try(self):
        """The training rows, with new categories, and with values on and beside each threshold."""
        x = [self.x, self.x[:20] + numpy.array([0, 0, 60, 0, 5])]
        for node in onnx.load(self.folder / "m.onnx").graph.node:
            table = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            if "nodes_modes" not in table:
                continue
            values = onnx.numpy_helper.to_array(table["nodes_values_as_tensor"])
            splits = (numpy.array(table["nodes_modes"]) == b"BRANCH_LEQ") & numpy.isfinite(values)
            features, values = numpy.array(table["nodes_featureids"])[splits], values[splits]
            for moved in (values, numpy.nextafter(values, numpy.inf)):
                rows = self.x[numpy.arange(len(values)) % len(self.x)]
                rows[numpy.arange(len(values)), features] = moved
                x.append(rows[:3000])
        return numpy.concatenate(x)

    def compare(self, method, *options, tolerance=1e-6, flag="--probabilities", **truths):
        with self.subTest(method=method, options=options):
            self.write_rows("train.csv", self.x, **truths)
            self.run_program(method, "train.csv", "--model", "m.json", *options)
            self.run_program("export", "m.json", "--onnx", "m.onnx")
            onnx.checker.check_model(self.folder / "m.onnx", full_check=True)
            x = self.rows_to_try()
            self.write_rows("rows.csv", x)
            session = onnxruntime.InferenceSession(self.folder / "m.onnx")
            theirs = session.run(None, {"x": x})
            flags = [flag] if "label" in truths else []
            ours = numbers(self.run_program("predict", "m.json", "rows.csv", *flags)[0])
            if flags:
                top = numpy.sort(ours[:, 1:])[:, -2:]
                clear = (numpy.ptp(top, axis=1) > tolerance) | (top.shape[1] == 1)
                numpy.testing.assert_array_equal(theirs[0][clear], ours[clear, 0])
                ours = ours[:, 1:]
            scale = numpy.abs(ours - ours.mean()).max()
            numpy.testing.assert_allclose(theirs[len(flags)], ours, tolerance, tolerance * scale)

    def test_classifiers_predict_alike(self):
        for edges in ([2], [0.5, 2, 3]):
            label = 7 * numpy.digitize(self.y, edges) - 3
            self.compare("tree", "--prune", "none", label=label, tolerance=1e-14)
            self.compare("tree", "--category-split", "multiway", label=label, tolerance=1e-14)
            self.compare("tree", "--max-depth", 0, label=label)
            self.compare("forest", "--trees", 7, label=label)
            self.compare("boost", "--trees", 9, label=label)
            mean = ["--missing", "mean"]
            self.compare("sgd", *mean, label=label)
            self.compare("svm", *mean, label=label, flag="--decision-values")
            for output in ("softmax", "sigmoid"):
                few = ["--epochs", 2, "--output-activation", output]
                self.compare("bp", *mean, *few, label=label, tolerance=1e-5)

    def test_regressions_predict_alike(self):
        both = {"p": numpy.exp(self.y), "q": 1e60 * self.y}
        targets = ["--target", "p,q"]
        self.compare("tree", *targets, tolerance=1e-14, **both)
        self.compare("forest", *targets, "--trees", 5, **both)
        self.compare("boost", *targets, "--trees", 9, **both)
        self.compare("boost", "--target", "y", "--quantile", 0.8, "--trees", 9, y=1e9 + self.y)
        scales = ["--target-scale", "log,signed-log"]
        scales += ["--input-scale", "signed-log,linear,linear,log,linear"]
        for activation in ("relu", "tanh", "sigmoid", "gelu", "silu"):
            for precision in ("float32", "float64"):
                options = ["--activation", activation, "--precision", precision, "--epochs", 2]
                self.compare(
                    "bp", *targets, *scales, *options, "--missing", "mean", tolerance=3e-5, **both
                )

    def test_a_plain_network_comes_back_with_its_names_and_may_take_floats(self):
        self.write(
            "a.csv", "u,v,kind\n" + "".join(f"{i},{i % 7},{'ba'[i % 7 > 2]}\n" for i in range(60))
        )
        self.run_program("bp", "a.csv", "--activation", "gelu", "--model", "m.json")
        self.run_program("export", "m.json", "--onnx", "m.onnx", "--input", "float32")
        self.write("b.csv", "v,u\n1,30\n6,31\n")
        self.assertEqual(self.run_program("predict", "m.onnx", "b.csv")[0], "b\na\n")
        session = onnxruntime.InferenceSession(self.folder / "m.onnx")
        self.assertEqual(
            list(session.run(["label"], {"x": numpy.float32([[30, 1], [31, 6]])})[0]), [1, 0]
        )
        schema = json.loads(session.get_modelmeta().custom_metadata_map["lodemill.schema"])
        self.assertEqual(schema["classes"], ["a", "b"])
        self.run_program("som", "b.csv", "--model", "som.json")
        self.assertIn(
            "not a model of kind som", self.error("export", "som.json", "--onnx", "s.onnx")
        )


class Import(ProgramTest):
    def test_each_tools_export_gives_that_tools_outputs(self):
        models = sorted(FILES.glob("*.onnx"))
        self.assertGreater(len(models), 7)
        for model in models:
            with self.subTest(model.name):
                table = numpy.loadtxt(model.with_suffix(".csv"), delimiter=",")
                numpy.savetxt(self.folder / "rows.csv", table[:, :3], delimiter=",")
                flags = ["--probabilities"] if "classes" in self.summary("show", model) else []
                lines = self.run_program("predict", model, "rows.csv", *flags)[0].splitlines()
                ours = numpy.float64([line.split("\t")[len(flags) :] for line in lines])
                numpy.testing.assert_allclose(ours, table[:, 3:], 2e-5, 2e-5)
        self.assertEqual(self.summary("show", FILES / "sklearn_two.onnx")["classes"], ["-1", "4"])

    def test_an_import_trains_on(self):
        x = numpy.random.default_rng(1).normal(size=(900, 3))
        rows = numpy.column_stack(
            [9 * (abs(x[:, 0]) + x[:, 1]), x * [1, 30, 0.1] + [0, 500, 2], 9 * x[:, 2] ** 2]
        )
        numpy.savetxt(self.folder / "a.csv", rows, delimiter=",", header="p,a,b,c,q", comments="")
        start = ["--start", FILES / "torch.onnx", "--target", "p,q", "--epochs", 150]
        summary = self.summary("bp", "a.csv", *start, "--test", "a.csv")
        self.assertEqual(summary["widths"], [3, 5, 4, 2])
        self.assertGreater(min(each["r_squared"] for each in summary["test_targets"]), 0.7)

    def refusal(self, model):
        onnx.save(model, self.folder / "m.onnx")
        return self.error("show", "m.onnx")

    def test_another_graph_is_refused_by_its_operator(self):
        for op, inputs, message in [
            ("LeakyRelu", ["z"], "the operator LeakyRelu"),
            ("Add", ["z", "x"], "Add node: it joins two branches"),
            ("MatMul", ["x", "w"], "MatMul node: the graph branches"),
            ("Div", ["w", "z"], "Div node"),
        ]:
            nodes = [
                helper.make_node("MatMul", ["x", "w"], ["z"]),
                helper.make_node(op, inputs, ["y"]),
            ]
            x, y = (helper.make_tensor_value_info(name, 1, [None, 2]) for name in "xy")
            weights = onnx.numpy_helper.from_array(numpy.eye(2, dtype="float32"), "w")
            model = helper.make_model(helper.make_graph(nodes, "g", [x], [y], [weights]))
            self.assertIn(message, self.refusal(model))

    def test_a_damaged_file_is_an_error(self):
        whole = (FILES / "sklearn_targets.onnx").read_bytes()
        for size in (0, 5, 200, len(whole) - 60):
            self.write("m.onnx", whole[:size])
            self.assertIn(
                "m.onnx: not an ONNX model, or one that was cut short", self.error("show", "m.onnx")
            )

    def test_external_data_is_read_only_from_the_models_folder(self):
        data = FILES / "torch_classes.onnx.data"
        model = onnx.load(FILES / "torch_classes.onnx", load_external_data=False)
        entries = [
            e for t in model.graph.initializer for e in t.external_data if e.key == "location"
        ]
        self.assertTrue(entries)
        (self.folder / "in").mkdir()
        shutil.copy(data, self.folder / "outer")
        (self.folder / "in/link").symlink_to("../outer")
        self.write("in/short", data.read_bytes()[:50])
        for location, message in [
            ("../outer", "outside the model's folder"),
            (str(self.folder / "outer"), "outside the model's folder"),
            ("link", "outside the model's folder"),
            ("absent", "is not beside it"),
            ("short", "was cut short"),
        ]:
            for entry in entries:
                entry.value = location
            self.write("in/m.onnx", model.SerializeToString())
            self.assertIn(message, self.error("show", "in/m.onnx"))
