"""What `breadth` times of a surrogate loop: online learning, derivatives, novelty and ONNX."""

import itertools
import json
import subprocess
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy
import onnxruntime
import sklearn.linear_model
import sklearn.metrics
import torch
from pykdtree.kdtree import KDTree

from breadth_data import Comparison, best, gaussians, random, write_csv
from breadth_use import MODEL, timed
from harness import BUILD, WORK, Result, lodemill, measure

ROWS, TRUTH = WORK / "rows", WORK / "truth"


def ours(*words: object) -> list[float]:
    """See surrogate.cpp."""
    output = subprocess.check_output([BUILD / "bin" / "bench-surrogate", *map(str, words)])
    return [float(word) for word in output.split()]


def drifting(rows: int) -> tuple[Any, Any]:
    """A smooth function of six features, of which the first drifts over 20 times its spread."""
    x = random().normal(size=(rows, 6))
    x[:, 0] = numpy.linspace(0, 6, rows) + 0.3 * x[:, 0]
    y = numpy.sin(x[:, 0]) * (2 + x[:, 1]) + numpy.tanh(x[:, 2] * x[:, 3]) + x[:, 0] * x[:, 4] / 5
    return x.astype(numpy.float32), y.astype(numpy.float32)


def torch_network(widths: list[int], activation: Any) -> Any:
    pairs = [(torch.nn.Linear(a, b), activation()) for a, b in itertools.pairwise(widths)]
    return torch.nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])


def our_stream(method: str, x: Any, y: Any, calls: int, steps: int) -> Result:
    x.tofile(ROWS)
    numpy.float32(y).tofile(TRUTH)
    return best(lambda: Result(ours("stream", method, ROWS, TRUTH, x.shape[1], calls, steps)[0]))


def summary_of_stream(x: Any, y: Any = None) -> Any:
    """The scores of the last stream's model, which knows its columns by position."""
    return json.loads(
        subprocess.check_output(
            [
                BUILD / "bin" / "lodemill",
                "predict",
                f"{ROWS}.json",
                write_csv("test.csv", x, y),
                "--json",
            ]
        )
    )


def online_learning(size: float) -> Iterator[Comparison]:
    calls = int(100 * size)
    x, y = drifting(1000 * calls + 2000)
    held = random().permutation(len(x)) < 2000
    test, x, y = (x[held], y[held]), x[~held], y[~held]
    learnt = our_stream("bp", x, y, calls, 50)
    learnt.accuracy = summary_of_stream(*test)["test_targets"][0]["r_squared"]

    network = torch_network([6, 128, 64, 1], torch.nn.ReLU)
    scaled, truth = torch.tensor((x - x.mean(0)) / x.std(0)), torch.tensor(y[:, None])

    def replay() -> None:
        adam = torch.optim.Adam(network.parameters(), 0.003, fused=True)
        for step in range(50 * calls):
            rows = torch.randint(1000 * (step // 50 + 1), (128,))
            adam.zero_grad()
            torch.nn.functional.mse_loss(network(scaled[rows]), truth[rows]).backward()
            adam.step()

    peer = measure(replay)
    found = network(torch.tensor((test[0] - x.mean(0)) / x.std(0))).detach()
    peer.accuracy = sklearn.metrics.r2_score(test[1], found)
    yield Comparison("Online network, a drifting stream", learnt, "PyTorch, all rows kept", peer)

    scored = [
        "--target",
        "y",
        "--test",
        str(write_csv("test.csv", *test)),
        "--json",
        "--threads",
        "1",
    ]
    afresh = json.loads(
        subprocess.check_output(
            [BUILD / "bin" / "lodemill", "bp", write_csv("breadth.csv", x, y), *scored]
        )
    )
    once = Result(afresh["fit_seconds"], afresh["test_targets"][0]["r_squared"])
    call = Result(learnt.seconds / calls, learnt.accuracy)
    yield Comparison("Online network, one call", call, "our training afresh", once, True)

    x, y = gaussians(1000 * calls + 5000, 20, 2, 0.2)
    learnt = our_stream("sgd", x[5000:], y[5000:], calls, 32)
    learnt.accuracy = summary_of_stream(x[:5000], y[:5000])["test_accuracy"]
    linear = sklearn.linear_model.SGDClassifier("log_loss", average=True)
    pieces = numpy.split(numpy.arange(5000, len(x)), calls)
    peer = measure(lambda: [linear.partial_fit(x[rows], y[rows], [0, 1]) for rows in pieces])
    peer.accuracy = linear.score(x[:5000], y[:5000])
    yield Comparison("Online SGD", learnt, "scikit-learn's partial_fit", peer)


def surrogate_calls(size: float) -> Iterator[Comparison]:
    x = random().normal(size=(int(1e5 * size), 10)).astype(numpy.float32)
    table = numpy.column_stack([x, numpy.sin(x[:, :8] + x[:, 2:])])[:20_000]
    options = ["--hidden", "64,64", "--activation", "gelu", "--epochs", 1, "--model", MODEL]
    lodemill("bp", write_csv("breadth.csv", table), "--target", "11,12,13,14,15,16,17,18", *options)
    x.tofile(ROWS)
    outputs, novelty, jacobians, jvp, vjp = (
        Result(each * len(x)) for each in ours("calls", MODEL, ROWS)
    )
    network = torch_network([10, 64, 64, 8], torch.nn.GELU).requires_grad_(False)

    def in_batches(call: Any) -> Result:
        return timed(lambda: [call(rows) for rows in torch.tensor(x).split(512)])

    yield Comparison("Predict, GELU 10-64-64-8", outputs, "PyTorch", in_batches(network))
    yield Comparison(
        "Its Jacobians", jacobians, "PyTorch", in_batches(torch.vmap(torch.func.jacrev(network)))
    )
    yield Comparison(
        "Its J v", jvp, "PyTorch", in_batches(lambda v: torch.func.jvp(network, (v,), (v,)))
    )
    yield Comparison(
        "Its transposed J w",
        vjp,
        "PyTorch",
        in_batches(lambda v: torch.func.vjp(network, v)[1](v[:, :8])),
    )
    tree = KDTree(random().normal(size=(1000, 10)).astype(numpy.float32))
    yield Comparison(
        "Its novelty", novelty, "pykdtree, the nearest of 1,000 rows", timed(tree.query, x)
    )
    yield Comparison("Its novelty", novelty, "our prediction", outputs, True)


def onnx_files(size: float) -> Iterator[Comparison]:
    width = int(1024 * size**0.5)
    x, y = gaussians(200, 784, 10, 1)
    lodemill(
        "bp",
        write_csv("breadth.csv", x, y),
        "--hidden",
        f"{width},{width}",
        "--epochs",
        1,
        "--model",
        MODEL,
    )
    path = str(WORK / "breadth.onnx")
    exported, imported = map(Result, ours("onnx", MODEL, path))
    yield Comparison(
        "Import ONNX", imported, "ONNX Runtime's session", timed(onnxruntime.InferenceSession, path)
    )
    network = torch_network([784, width, width, 10], torch.nn.ReLU)
    with warnings.catch_warnings(action="ignore"):
        peer = timed(
            partial(torch.onnx.export, dynamo=False), network, (torch.tensor(x[:1]),), path
        )
    yield Comparison("Export ONNX", exported, "PyTorch", peer)


SUBJECTS = [online_learning, surrogate_calls, onnx_files]
