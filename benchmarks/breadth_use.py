"""What `breadth` times after training: predictions, model files, and reading and writing text."""

import gzip
import json
import pathlib
import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

import faiss
import numpy
import onnx
import onnxruntime
import polars
import pyarrow.csv
import torch
from pykdtree.kdtree import KDTree

from breadth_data import Comparison, best, categories, gaussians, random, words_of, write_csv
from harness import BUILD, WORK, Result, command, lodemill, measure, run_measured

MODEL = WORK / "breadth.json"


def train(method: str, x: Any, y: Any, *options: object) -> Any:
    path = write_csv("breadth.csv", x, y)
    lodemill(method, path, "--model", MODEL, *options)
    return json.loads(MODEL.read_text())["model"]


def our_times(x: Any) -> list[Result]:
    """See predict.cpp. The predictions are of all rows."""
    x.astype(numpy.float32).tofile(WORK / "rows")
    output = subprocess.check_output([BUILD / "bin" / "bench-predict", MODEL, WORK / "rows"])
    return [Result(float(word) * (len(x) if i < 2 else 1)) for i, word in enumerate(output.split())]


def timed(call: Any, *arguments: Any) -> Result:
    return best(partial(measure, partial(call, *arguments)))


def onnx_session(nodes: list[Any], weights: dict[str, Any]) -> Any:
    values = [onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in "xy"]
    tensors = [onnx.numpy_helper.from_array(w, name) for name, w in weights.items()]
    graph = onnx.helper.make_graph(nodes, "model", values[:1], values[1:], tensors)
    sets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("ai.onnx.ml", 3)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnx.helper.make_model(graph, opset_imports=sets, ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda x: [session.run(None, {"x": x[i : i + 1024]}) for i in range(0, len(x), 1024)]


def onnx_network(layers: list[Any]) -> Any:
    weights: dict[str, Any] = {}
    nodes, last = [], "x"
    for i, layer in enumerate(layers):
        both = numpy.float32(layer["weights"]).reshape(-1, layer["outputs"])
        weights |= {f"w{i}": both[:-1], f"b{i}": both[-1]}
        nodes.append(onnx.helper.make_node("Gemm", [last, f"w{i}", f"b{i}"], [f"z{i}"]))
        last = "y" if i + 1 == len(layers) else f"a{i}"
        name = layer["activation"].title().replace("Linear", "Identity")
        nodes.append(onnx.helper.make_node(name, [f"z{i}"], [last]))
    return onnx_session(nodes, weights)


def onnx_tree(nodes: list[Any]) -> Any:
    splits = numpy.array(["threshold" in node for node in nodes])
    lefts = numpy.where(splits, 2 * splits.cumsum() - 1, 0)
    leaves = numpy.flatnonzero(~splits).tolist()
    tree = onnx.helper.make_node(
        "TreeEnsembleRegressor",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=[0] * len(nodes),
        nodes_nodeids=range(len(nodes)),
        nodes_featureids=[node.get("attribute", 0) for node in nodes],
        nodes_values=[node.get("threshold", 0.0) for node in nodes],
        nodes_modes=["BRANCH_LEQ" if split else "LEAF" for split in splits],
        nodes_truenodeids=lefts.tolist(),
        nodes_falsenodeids=(lefts + splits).tolist(),
        target_treeids=[0] * len(leaves),
        target_nodeids=leaves,
        target_ids=[0] * len(leaves),
        target_weights=[float(nodes[i]["counts"][0][0]) for i in leaves],
    )
    return onnx_session([tree], {})


def networks(size: float) -> Iterator[Comparison]:
    for widths, activation, rows in [((10, 64, 64, 8), "tanh", 2e5), ((784, 256, 10), "relu", 1e4)]:
        x, y = gaussians(int(rows * size), widths[0], widths[-1], 1)
        hidden = ",".join(map(str, widths[1:-1]))
        options = ["--hidden", hidden, "--activation", activation, "--epochs", 1]
        model = train("bp", x[:500], y[:500], *options)
        batch, single, *_ = our_times(x)
        name = "Predict, network " + "-".join(map(str, widths))
        yield Comparison(name, batch, "ONNX Runtime", timed(onnx_network(model["layers"]), x))
        if widths[0] == 10:
            yield Comparison(
                name + ", row by row", single, "3 times our batch", Result(3 * batch.seconds), True
            )


def other_models(size: float) -> Iterator[Comparison]:
    for columns, classes, rows in [(784, 10, 2e4), (9, 2, 1e6)]:
        x, y = gaussians(int(rows * size), columns, classes, 1)
        planes = train("sgd", x[:500], y[:500], "--epochs", 1)["planes"]
        weights = numpy.float32([plane["weights"] for plane in planes]).T
        peer = timed(
            lambda x, w: (x @ w + 1).argmax(1) if w.shape[1] > 1 else x @ w + 1 > 0, x, weights
        )
        yield Comparison(
            f"Predict, linear {columns} x {len(planes)}", our_times(x)[0], "NumPy", peer
        )
    x, y = gaussians(400_000, 8, 2, 0.6)
    nodes = train("tree", x[:200_000], y[:200_000], "--prune", "none")["nodes"]
    x = x[-int(2e5 * size) :]
    name = f"Predict, tree of {len(nodes) // 2000}k leaves"
    yield Comparison(name, our_times(x)[0], "ONNX Runtime", timed(onnx_tree(nodes), x))
    x, _ = gaussians(100_000, 2, 8, 10)
    tree = KDTree(numpy.float32(train("cluster", x, None)["points"]).reshape(-1, 2))
    x = x[: int(len(x) * size)]
    batch, single, *_ = our_times(x)
    yield Comparison("Predict, clusters in 2-D", batch, "pykdtree", timed(tree.query, x))
    peer = timed(lambda: [tree.query(x[i : i + 1]) for i in range(len(x))])
    yield Comparison("Predict, clusters, row by row", single, "pykdtree", peer)
    x, _ = gaussians(int(4e5 * size), 14, 20, 2)
    index = faiss.IndexFlatL2(14)
    index.add(
        numpy.float32(train("som", x[:5000], None, "--map", "12x12")["units"]).reshape(-1, 14)
    )
    yield Comparison(
        "Predict, SOM 12 x 12 x 14", our_times(x)[0], "faiss", timed(index.search, x, 1)
    )


def model_files(size: float) -> Iterator[Comparison]:
    x, y = gaussians(100, 800, 10, 1)
    width = int(1000 * size**0.5)
    layers = train("bp", x, y, "--hidden", f"{width},{width}", "--epochs", 1)["layers"]
    state = {str(i): torch.tensor(layer["weights"]) for i, layer in enumerate(layers)}
    _, _, _, _, load, save = our_times(x)
    name = f"a network of {sum(map(len, state.values())) / 1e6:.2f}M weights, as safetensors"
    yield Comparison(f"Save {name}", save, "PyTorch", timed(torch.save, state, WORK / "state"))
    yield Comparison(f"Load {name}", load, "PyTorch", timed(torch.load, WORK / "state"))


def our_reading(path: pathlib.Path) -> Result:
    return best(
        lambda: Result(lodemill("tree", path, "--max-depth", 0, "--threads", 1)["read_seconds"])
    )


def text_files(size: float) -> Iterator[Comparison]:
    rows = int(4e5 * size)
    codes, y = categories(rows, [6, 9, 15, 40, 80, 300, 900], 5)
    x, _ = gaussians(rows, 10, 2, 1)
    files = {
        "wide": write_csv("wide.csv", *gaussians(int(4000 * size), 600, 2, 1)),
        "categories": write_csv("words.csv", words_of(codes), y),
        "quoted": write_csv("quoted.csv", x, y, quote_style="always"),
        "gzip": WORK / "plain.csv.gz",
    }
    files["gzip"].write_bytes(gzip.compress(write_csv("plain.csv", x, y).read_bytes(), 4))
    options = pyarrow.csv.ReadOptions(use_threads=False)
    as_codes = pyarrow.csv.ConvertOptions(auto_dict_encode=True, auto_dict_max_cardinality=9999)
    for name, path in files.items():
        peers = {"pyarrow": timed(pyarrow.csv.read_csv, path, options, None, as_codes)}
        if name != "categories":
            peers["polars"] = timed(polars.read_csv, path)
        peer = min(peers.items(), key=lambda item: item[1].seconds)
        yield Comparison(f"Read CSV, {name}", our_reading(path), *peer)
    x = random().normal(size=(int(1e6 * size), 1))
    train("sgd", x[:500], x[:500, 0] + x[500:1000, 0] > 0)
    call = command(
        "predict",
        MODEL,
        write_csv("breadth.csv", x),
        "--threads",
        1,
        "--probabilities",
        "--output",
        WORK / "predicted",
    )

    def their_job() -> None:
        p = 1 / (1 + numpy.exp(-polars.read_csv(WORK / "breadth.csv").to_numpy()[:, 0]))
        polars.DataFrame({"y": p > 0.5, "no": 1 - p, "yes": p}).write_csv(WORK / "theirs")

    yield Comparison(
        "Write probabilities, whole process",
        best(partial(run_measured, call)),
        "polars",
        timed(their_job),
    )


SUBJECTS = [networks, other_models, model_files, text_files]
