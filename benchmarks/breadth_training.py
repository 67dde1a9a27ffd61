"""What `breadth` times of training. A quality is the accuracy or R² on held-out rows, or for a map the
quantisation error."""

import pathlib
import re
import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

import daal4py
import dbscan
import faiss
import lightgbm
import numba
import numpy
import quitefastmst
import sklearn.svm
import sklearn.tree
import sklearnex.ensemble
import torch
import xgboost
from daal4py.sklearn.ensemble import GBTDAALClassifier

from breadth_data import (
    Comparison,
    best,
    categories,
    gaussians,
    images,
    text,
    words_of,
    write_csv,
    write_libsvm,
)
from harness import BUILD, WORK, Result, command, lodemill, measure, run_measured

Files = tuple[pathlib.Path, pathlib.Path]


def held_out(x: Any, y: Any) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    cut = len(y) * 5 // 6
    return (x[:cut], y[:cut]), (x[cut:], y[cut:])


def files_of(write: Any, x: Any, y: Any) -> Files:
    train, test = held_out(x, y)
    return write("train", *train), write("test", *test)


def our_fit(method: str, files: Files, *options: object) -> Result:
    """The library's own time."""

    def run() -> Result:
        summary = lodemill(method, files[0], "--test", files[1], "--threads", 1, *options)
        if "test_targets" in summary:
            return Result(summary["fit_seconds"], summary["test_targets"][0]["r_squared"])
        return Result(
            summary["fit_seconds"],
            summary.get("test_accuracy") or summary["test_quantisation_error"],
        )

    return best(run)


def our_fit_in_memory(method: str, x: Any, y: Any) -> Result:
    numpy.c_[x, y].astype(numpy.float32).tofile(WORK / "rows")
    call = [f"{BUILD}/bin/bench-fit", method, f"{WORK}/rows", str(x.shape[1])]
    return best(lambda: Result(*map(float, subprocess.check_output(call).split())))


def their_fit(model: Any, x: Any, y: Any) -> Result:
    train, test = held_out(x, y)
    result = best(partial(measure, partial(model.fit, *train)))
    result.accuracy = model.score(*test)
    return result


def trees(size: float) -> Iterator[Comparison]:
    x, y = text(int(24_000 * size), 300_000)
    model = xgboost.XGBClassifier(n_estimators=1, max_depth=20, tree_method="exact", n_jobs=1)
    ours = our_fit("tree", files_of(write_libsvm, x, y), "--max-depth", 20)
    yield Comparison(
        "Tree of depth 20, sparse text", ours, "XGBoost, exact", their_fit(model, x, y)
    )
    for classes in (120, 800):
        x, y = gaussians(int(96_000 * size), 16, classes, 1.5)
        ours = our_fit("tree", files_of(write_csv, x, y))
        model = sklearn.tree.DecisionTreeClassifier()
        yield Comparison(f"Tree, {classes} classes", ours, "scikit-learn", their_fit(model, x, y))
    x, y = categories(int(120_000 * size), [1500, 40, 7], 250)
    ours = our_fit("tree", files_of(write_csv, words_of(x), y))
    peer = their_fit(sklearn.tree.DecisionTreeClassifier(), x, y)
    yield Comparison(
        "Tree, 1,500 categories x 250 classes", ours, "scikit-learn, on codes", peer, True
    )
    x, y = gaussians(int(1.2e6 * size), 8, 2, 0.7)
    ours = our_fit("tree", files_of(write_csv, x, y), "--max-depth", 12)
    model = lightgbm.LGBMClassifier(
        n_estimators=1, learning_rate=1, max_depth=12, num_leaves=4096, n_jobs=1, verbose=-1
    )
    yield Comparison(
        "Tree of depth 12, 8 columns", ours, "LightGBM, binned", their_fit(model, x, y), True
    )


def ensembles(size: float) -> Iterator[Comparison]:
    daal4py.daalinit(1)
    x, y = gaussians(int(120_000 * size), 20, 3, 0.4)
    files = files_of(write_csv, x, y)
    ours = our_fit("boost", files, "--trees", 50, "--row-fraction", 1, "--feature-fraction", 1)
    model = GBTDAALClassifier(max_iterations=50, shrinkage=0.1)
    yield Comparison("Boosting, 3 classes", ours, "oneDAL", their_fit(model, x, y))
    model = sklearnex.ensemble.RandomForestClassifier(30, n_jobs=1)
    ours = our_fit("forest", files, "--trees", 30)
    yield Comparison("Forest, 3 classes", ours, "oneDAL", their_fit(model, x, y))
    y = numpy.sin(x[:, 0]) * x[:, 1] + x[:, 2]
    ours = our_fit("tree", files_of(write_csv, x, y), "--target", "y")
    peer = their_fit(sklearn.tree.DecisionTreeRegressor(), x, y)
    yield Comparison("Regression tree", ours, "scikit-learn", peer)


def liblinear(files: Files, solvers: list[int]) -> Result:
    """The whole process, with its fastest solver."""
    model = WORK / "liblinear"
    calls = [
        ["liblinear-train", "-q", "-B", 1, "-s", solver, files[0], model] for solver in solvers
    ]
    result = min((best(partial(run_measured, call)) for call in calls), key=lambda r: r.seconds)
    output = subprocess.check_output(["liblinear-predict", files[1], model, WORK / "predicted"])
    result.accuracy = float(re.findall(rb"([\d.]+)%", output)[0]) / 100
    return result


def svms(size: float) -> Iterator[Comparison]:
    codes, y = categories(int(48_000 * size), [9, 12] * 7, 2)
    indicators = numpy.eye(12)[codes].reshape(len(y), -1)
    cases = [
        ("sparse text", text(int(120_000 * size), 600_000), {"squared-hinge": [1], "hinge": [3]}),
        ("Fashion-MNIST, 10 classes", images(int(9600 * size)), {"squared-hinge": [2]}),
        ("a small file of indicators", (indicators, y), {"squared-hinge": [1, 2]}),
    ]
    for name, data, losses in cases:
        files = files_of(write_libsvm, *data)
        for loss, solvers in losses.items():
            call = ["svm", files[0], "--threads", 1, "--loss", loss]
            ours = best(partial(run_measured, command(*call, "--model", WORK / "breadth.json")))
            ours.accuracy = lodemill("predict", WORK / "breadth.json", files[1])["test_accuracy"]
            yield Comparison(
                f"SVM, {name}, {loss}, whole process", ours, "liblinear", liblinear(files, solvers)
            )
    x, y = gaussians(144, int(8000 * size), 2, 0.1)
    ours = our_fit_in_memory("svm", x, y)
    yield Comparison(
        "SVM, 120 dense rows of many columns",
        ours,
        "LinearSVC",
        their_fit(sklearn.svm.LinearSVC(), x, y),
    )


class NumpySgd:
    """Five epochs of logistic one-vs-rest in batches of 32."""

    def fit(self, x: Any, y: Any) -> None:
        self.weights = numpy.zeros((x.shape[1], 10), numpy.float32)
        targets = numpy.eye(10, dtype=numpy.float32)[y]
        for epoch in range(5):
            for rows in numpy.array_split(
                numpy.random.default_rng(epoch).permutation(len(y)), len(y) // 32
            ):
                batch = x[rows]
                errors = targets[rows] - 1 / (1 + numpy.exp(-(batch @ self.weights)))
                self.weights += batch.T @ (errors * (0.002 * (5 - epoch)))

    def score(self, x: Any, y: Any) -> float:
        return float(((x @ self.weights).argmax(1) == y).mean())


class TorchNetwork:
    """Two epochs of Adam in batches of 64. Sparse rows get an embedding bag and SparseAdam."""

    def __init__(self, widths: list[int]) -> None:
        self.widths = widths

    def outputs(self, x: Any) -> Any:
        if isinstance(x, numpy.ndarray):
            return self.rest(self.first(torch.from_numpy(x)))
        parts = (x.indices, x.indptr[:-1], x.data.astype(numpy.float32))
        return self.rest(self.first(*map(torch.from_numpy, parts)))

    def fit(self, x: Any, y: Any) -> None:
        dense, nn = isinstance(x, numpy.ndarray), torch.nn
        self.first = (
            nn.Linear(x.shape[1], self.widths[0])
            if dense
            else nn.EmbeddingBag(x.shape[1], self.widths[0], mode="sum", sparse=True)
        )
        nn.init.uniform_(self.first.weight, -0.02, 0.02)
        pairs = zip(self.widths, self.widths[1:], strict=False)
        self.rest = nn.Sequential(
            *(part for a, b in pairs for part in (nn.ReLU(), nn.Linear(a, b)))
        )
        adam = partial(torch.optim.Adam, fused=True)
        optimizers = [
            (adam if dense else torch.optim.SparseAdam)(list(self.first.parameters())),
            adam(self.rest.parameters()),
        ]
        for rows in (r.numpy() for _ in range(2) for r in torch.randperm(len(y)).split(64)):
            nn.functional.cross_entropy(self.outputs(x[rows]), torch.from_numpy(y[rows])).backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()

    def score(self, x: Any, y: Any) -> float:
        return float((self.outputs(x).argmax(1).numpy() == y).mean())


def gradient_methods(size: float) -> Iterator[Comparison]:
    x, y = images(int(48_000 * size))
    ours = our_fit_in_memory("sgd", x, y)
    yield Comparison(
        "SGD, Fashion-MNIST, 5 epochs", ours, "a NumPy loop", their_fit(NumpySgd(), x, y)
    )
    options = ["--epochs", 2, "--batch", 64, "--activation", "relu", "--hidden"]
    x, y = images(int(6000 * size))
    ours = our_fit("bp", files_of(write_csv, x, y), *options, "960,960")
    yield Comparison(
        "Network 784-960-960-10", ours, "PyTorch", their_fit(TorchNetwork([960, 960, 10]), x, y)
    )
    x, y = text(int(24_000 * size), int(800_000 * size))
    ours = our_fit("bp", files_of(write_libsvm, x, y), *options, 32)
    yield Comparison(
        "Network, sparse text", ours, "PyTorch", their_fit(TorchNetwork([32, 2]), x, y)
    )


def pull_units(units: Any, x: Any, squares: Any) -> None:
    """An epoch of the online map. `units` has a row for each feature."""
    for step in range(len(x)):
        done = step / len(x)
        distances = numpy.zeros(units.shape[1], numpy.float32)
        for i in range(len(units)):
            for unit in range(units.shape[1]):
                distances[unit] += (x[step, i] - units[i, unit]) ** 2
        pulls = numpy.float32(0.5 * 0.02**done) * numpy.exp(
            squares[distances.argmin()] * numpy.float32(-0.5 / (5 * 0.1**done) ** 2)
        )
        for i in range(len(units)):
            for unit in range(units.shape[1]):
                units[i, unit] += pulls[unit] * (x[step, i] - units[i, unit])


def add_rows(x: Any, winners: Any, sums: Any) -> None:
    for row in range(len(x)):
        sums[winners[row], -1] += 1
        for i in range(x.shape[1]):
            sums[winners[row], i] += x[row, i]


class LoopMap:
    """A map of 11 x 11 in floats, by Numba, and in batch mode by faiss too."""

    def __init__(self, online: bool) -> None:
        self.online = online
        self.kernel = numba.njit(fastmath=True)(pull_units if online else add_rows)
        places = numpy.indices((11, 11)).reshape(2, -1).T
        self.squares = numpy.float32(((places[:, None] - places) ** 2).sum(2))
        self.fit(numpy.zeros((200, 3), numpy.float32), None)

    def fit(self, x: Any, _: Any) -> None:
        self.units = x[:121].copy()
        if self.online:
            units = self.units.T.copy()
            self.kernel(units, x, self.squares)
            self.units = units.T.copy()
        for epoch in range(0 if self.online else 10):
            sums = numpy.zeros((121, x.shape[1] + 1))
            self.kernel(x, faiss.knn(x, self.units, 1)[1][:, 0], sums)
            sums = numpy.exp(-0.5 * self.squares / (5 * 0.1 ** (epoch / 9)) ** 2) @ sums
            self.units = numpy.float32(sums[:, :-1] / (sums[:, -1:] + 1e-30))

    def score(self, x: Any, _: Any) -> float:
        return float(numpy.sqrt(faiss.knn(x, self.units, 1)[0]).mean())


def maps(size: float) -> Iterator[Comparison]:
    x, y = gaussians(int(900_000 * size), 13, 30, 2)
    train, test = held_out(x, y)
    files = write_csv("train", train[0]), write_csv("test", test[0])
    options = ["--map", "11x11", "--radius", 5, "--final-radius", 0.5, "--epochs"]
    ours = our_fit("som", files, *options, 1, "--mode", "online")
    yield Comparison(
        "SOM, online, 13 columns", ours, "a Numba loop", their_fit(LoopMap(True), x, y)
    )
    ours = our_fit("som", files, *options, 10)
    yield Comparison(
        "SOM, batch, 13 columns", ours, "faiss and Numba", their_fit(LoopMap(False), x, y)
    )


def clusterings(size: float) -> Iterator[Comparison]:
    """quitefastmst builds only the spanning tree from which HDBSCAN starts."""
    x = gaussians(int(400_000 * size), 3, 25, 8)[0].astype(float)
    path = write_csv("train", x)

    def ours(*call: object) -> Result:
        return best(lambda: Result(lodemill(*call, path, "--threads", 1)["fit_seconds"]))

    radius = 0.2 / size ** (1 / 3)
    peer = best(partial(measure, partial(dbscan.DBSCAN, x, radius, 5)))
    yield Comparison("DBSCAN, 3 columns", ours("dbscan", "--radius", radius), "dbscan", peer)
    peer = best(partial(measure, partial(quitefastmst.mst_euclid, x, M=12)))
    yield Comparison("Density clustering, 3 columns", ours("cluster"), "quitefastmst", peer, True)


SUBJECTS = [trees, ensembles, svms, gradient_methods, maps, clusterings]
