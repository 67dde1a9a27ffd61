"""Writes the files of this folder: small networks as their own tools export them.

Beside each NAME.onnx, NAME.csv has some rows, and then the outputs that the tool itself gave.
It needs torch, onnxscript, keras, scikit-learn and skl2onnx, or with the argument `tensorflow`,
that and tf2onnx.
"""

import os
import pathlib
import sys

import numpy

os.chdir(pathlib.Path(__file__).parent)
random = numpy.random.default_rng(0)
ROWS = (random.normal(size=(200, 3)) * [1, 30, 0.1] + [0, 500, 2]).astype("float32")
MEAN, DEVIATION = ROWS.mean(0), ROWS.std(0)


def keep(name, outputs):
    both = numpy.column_stack([ROWS[:12], numpy.asarray(outputs)[:12]])
    numpy.savetxt(f"{name}.csv", both, "%.9g", ",")


def from_torch():
    import torch
    from torch import nn

    class Surrogate(nn.Module):
        def __init__(self, *layers):
            super().__init__()
            self.layers = nn.Sequential(*layers)
            self.register_buffer("mean", torch.tensor(MEAN))
            self.register_buffer("deviation", torch.tensor(DEVIATION))

        def forward(self, x):
            y = self.layers((x - self.mean) / self.deviation)
            return y if isinstance(self.layers[-1], nn.Softmax) else 3 - y * 40

    torch.manual_seed(0)
    smooth = [nn.Flatten(), nn.Linear(3, 5), nn.BatchNorm1d(5), nn.GELU(), nn.Dropout()]
    smooth += [nn.Linear(5, 4), nn.SiLU(), nn.BatchNorm1d(4), nn.Linear(4, 2, bias=False)]
    classes = [nn.Linear(3, 90), nn.ReLU(), nn.Linear(90, 3), nn.Tanh(), nn.Softmax(1)]
    last = [nn.Linear(3, 4), nn.Sigmoid(), nn.Linear(4, 1), nn.GELU()]
    for name, layers, how in [
        ("torch", smooth, {}),
        ("torch_opset_13", smooth, {"dynamo": False, "opset_version": 13}),
        ("torch_classes", classes, {}),
        ("torch_doubles", last, {"dynamo": False}),
    ]:
        kind = torch.float64 if name == "torch_doubles" else torch.float32
        model, x = Surrogate(*layers).to(kind), torch.tensor(ROWS, dtype=kind)
        model.train()(x)
        torch.onnx.export(model.eval(), (x[:2],), f"{name}.onnx", verbose=False, **how)
        keep(name, model(x).detach())
        drop_source_lines(f"{name}.onnx")


def drop_source_lines(path):
    """PyTorch records with each node the paths of the code that made it."""
    import onnx

    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        del node.metadata_props[:]
    pathlib.Path(path).write_bytes(model.SerializeToString())
    data = pathlib.Path(f"{path}.data")
    if data.exists() and not data.stat().st_size:
        data.unlink()


def from_keras(backend):
    os.environ["KERAS_BACKEND"] = backend
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((3,))])
    # tf2onnx turns the constants of a Normalization layer into inputs, which no runtime can fill.
    normalization = layers.Normalization(mean=MEAN, variance=DEVIATION**2)
    model.add(normalization if backend == "torch" else layers.Rescaling(0.03, -5))
    for layer in [layers.Dense(4, "gelu"), layers.BatchNormalization(), layers.Dense(4, "silu")]:
        model.add(layer)
    model.add(layers.Dense(3, "softmax"))
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(ROWS, numpy.arange(200) % 3, epochs=5, verbose=0)
    model.export(f"keras_{backend}.onnx", format="onnx", verbose=False)
    keep(f"keras_{backend}", model.predict(ROWS, verbose=0))


def from_sklearn():
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    words = numpy.array(["low", "mid", "high"])[numpy.digitize(ROWS[:, 0], [-0.5, 0.5])]
    small = {"hidden_layer_sizes": [5], "solver": "lbfgs", "alpha": 1, "random_state": 0}
    for name, scaler, network, y in [
        ("sklearn_two", StandardScaler(), MLPClassifier(**small), 5 * (ROWS[:, 0] > 0) - 1),
        ("sklearn_three", MinMaxScaler(), MLPClassifier(activation="tanh", **small), words),
        ("sklearn_targets", StandardScaler(), MLPRegressor(**small), ROWS[:, 0] ** 2),
    ]:
        model = make_pipeline(scaler, network).fit(ROWS, y)
        pathlib.Path(f"{name}.onnx").write_bytes(to_onnx(model, ROWS[:1]).SerializeToString())
        keep(name, getattr(model, "predict_proba", model.predict)(ROWS))


if sys.argv[1:] == ["tensorflow"]:
    from_keras("tensorflow")
else:
    from_torch()
    from_keras("torch")
    from_sklearn()
