"""100 boosted trees of depth 6, and forests of 100 trees, beside LightGBM, XGBoost and oneDAL."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import daal4py
import lightgbm
import numpy
import pandas
import sklearn.ensemble
import sklearnex.ensemble
import xgboost
from daal4py.sklearn.ensemble import GBTDAALClassifier
from sklearn.metrics import log_loss

from breadth_data import best, random, text, write_libsvm
from harness import (
    BUILD,
    WORK,
    Result,
    figure,
    generate,
    measure,
    print_table,
    public_data,
    take_turns,
)


@dataclass
class Run(Result):
    log_loss: float = 0
    predicting: float = 0


BOOSTERS: dict[str, Callable[[], Any]] = {
    "LightGBM": lambda: lightgbm.LGBMClassifier(
        max_depth=6, num_leaves=64, reg_lambda=1, n_jobs=1, verbose=-1
    ),
    "XGBoost": lambda: xgboost.XGBClassifier(n_estimators=100, learning_rate=0.1, n_jobs=1),
    "oneDAL": lambda: GBTDAALClassifier(
        max_iterations=100, shrinkage=0.1, min_observations_in_leaf_node=20
    ),
}
FORESTS: dict[str, Callable[[], Any]] = {
    "oneDAL": lambda: sklearnex.ensemble.RandomForestClassifier(n_jobs=1),
    "scikit-learn": lambda: sklearn.ensemble.RandomForestClassifier(n_jobs=1),
}


def interacting(rows: int, columns: int) -> tuple[Any, Any]:
    """Gaussian features, of which 30 matter, in products of two."""
    draw = random()
    x = draw.normal(size=(rows, columns)).astype(numpy.float32)
    scores = (numpy.tanh(x[:, :15] + 0.5) * (x[:, 15:30] + 0.5)).sum(axis=1)
    return x, (scores + draw.normal(size=rows) > numpy.median(scores)) * 1


def numbers_of(frame: pandas.DataFrame) -> tuple[Any, Any]:
    return numpy.ascontiguousarray(frame.iloc[:, :-1], numpy.float32), pandas.factorize(
        frame.iloc[:, -1]
    )[0]


def cases(method: str) -> Iterator[tuple[str, Any, Any]]:
    """A forest's tables have a fifth of the rows."""
    scale = 5 if method == "boost" else 1
    f7 = generate("f7.csv", "agrawal", "--function", 7, "--rows", 240_000 * scale)
    yield "F7", *numbers_of(pandas.read_csv(f7))
    yield "Gaussian", *interacting(36_000 * scale, 120)
    yield "Gaussian", *interacting(6000, 30)
    files = [public_data() / f"letter_{part}.csv" for part in ["train", "test"]]
    yield "Letter, 26 classes", *numbers_of(pandas.concat(map(pandas.read_csv, files)))
    yield "Sparse text", *text(12_000 * scale, 30_000)


def store(x: Any, y: Any) -> list[str]:
    """The arguments of bench-ensembles for these rows."""
    if isinstance(x, numpy.ndarray):
        numpy.c_[x, y].astype(numpy.float32).tofile(WORK / "rows")
        return [f"{WORK}/rows", str(x.shape[1])]
    cut = len(y) * 5 // 6
    write_libsvm("rows.test", x[cut:], y[cut:])
    return [str(write_libsvm("rows", x[:cut], y[:cut])), "0"]


def ours(method: str, rows: list[str], ranks: int = 1, threads: int = 1) -> Run:
    call = ["mpirun", "-n", str(ranks), "--bind-to", "none", f"{BUILD}/bin/bench-ensembles"]
    output = subprocess.check_output([*call, method, *rows, str(threads)])
    seconds, accuracy, megabytes, loss, predicting = map(float, output.split())
    return Run(seconds, accuracy, megabytes, log_loss=loss, predicting=predicting)


def theirs(make: Callable[[], Any], x: Any, y: Any) -> Run:
    cut = len(y) * 5 // 6
    model, train, test = make(), x[:cut], x[cut:]
    fit = measure(partial(model.fit, train, y[:cut]))
    found = model.predict_proba(test)
    predicting = best(partial(measure, partial(model.predict_proba, test))).seconds
    accuracy = (found.argmax(axis=1) == y[cut:]).mean()
    return Run(
        fit.seconds,
        accuracy,
        fit.megabytes,
        log_loss=log_loss(y[cut:], found),
        predicting=predicting,
    )


def peers_for(method: str, x: Any) -> dict[str, Callable[[], Any]]:
    """oneDAL takes no sparse rows, and scikit-learn is far behind it on dense ones."""
    absent = "scikit-learn" if isinstance(x, numpy.ndarray) else "oneDAL"
    return {
        name: make
        for name, make in (BOOSTERS if method == "boost" else FORESTS).items()
        if name != absent
    }


def compare(method: str, name: str, x: Any, y: Any) -> list[str]:
    rows = store(x, y)
    peers = peers_for(method, x)
    contenders: dict[str, Callable[[], Result]] = {
        "ours": partial(ours, method, rows),
        "ranks": partial(ours, method, rows, ranks=2),
        "threads": partial(ours, method, rows, threads=2),
    }
    runs: dict[str, Any] = take_turns(
        contenders | {peer: partial(theirs, make, x, y) for peer, make in peers.items()},
        3 if isinstance(x, numpy.ndarray) else 1,
    )
    own = runs["ours"]
    fitter = min(peers, key=lambda peer: float(runs[peer].seconds))
    predictor = min(peers, key=lambda peer: float(runs[peer].predicting))
    return [
        f"{name}, {len(y) * 5 // 6:,} x {x.shape[1]:,}",
        own.time(),
        f"{figure(runs[fitter].seconds / own.seconds)} {fitter}",
        f"{own.accuracy:.3f}, {runs[fitter].accuracy:.3f}",
        f"{own.log_loss:.3f}, {runs[fitter].log_loss:.3f}",
        f"{figure(runs[predictor].predicting / own.predicting)} {predictor}",
        ", ".join(figure(own.seconds / runs[two].seconds) for two in ["ranks", "threads"]),
        f"{own.megabytes:.0f}, {runs[next(iter(peers))].megabytes:.0f}",
    ]


def main() -> None:
    daal4py.daalinit(1)
    for method, title, first_peer in [
        ("boost", "Boosting", "LightGBM's"),
        ("forest", "Forest", "the peer's"),
    ]:
        if method in sys.argv or len(sys.argv) == 1:
            header = [
                title,
                "Seconds to fit",
                "Fastest peer / ours",
                "Accuracy, ours and its",
                "Log-loss",
                "Predicting, fastest peer / ours",
            ]
            print_table(
                [*header, "Speed-up of 2 ranks, 2 threads", f"MB added, ours and {first_peer}"],
                [compare(method, *case) for case in cases(method)],
            )


if __name__ == "__main__":
    main()
