"""The supervised methods with no option but `--missing mean`, beside scikit-learn's defaults."""

import statistics
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
import pandas
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from harness import WORK, lodemill, print_table
from real_tables import Table, tables

PEERS: dict[str, Callable[[], Any]] = {
    "tree": lambda: DecisionTreeClassifier(random_state=0),
    "svm": lambda: LinearSVC(random_state=0),
    "sgd": lambda: SGDClassifier(loss="log_loss", random_state=0),
    "bp": lambda: MLPClassifier(random_state=0),
    "bp --target y": lambda: TransformedTargetRegressor(
        MLPRegressor(random_state=0), transformer=StandardScaler()
    ),
}


class Score(NamedTuple):
    points: float  # The accuracy or R², times 100.
    log_loss: float = 0


def log_loss(probabilities: Any, classes: Any, truth: pandas.Series) -> float:
    own = (probabilities * (numpy.asarray(truth)[:, None] == numpy.asarray(classes))).sum(axis=1)
    return float(-numpy.log(numpy.maximum(own, 1e-15)).mean())


def ours(method: str, train: pandas.DataFrame, test: pandas.DataFrame) -> Score:
    train.to_csv(WORK / "train.csv", index=False)
    test.to_csv(WORK / "test.csv", index=False)
    call = [*method.split(), WORK / "train.csv", "--test", WORK / "test.csv"]
    call += [] if method == "tree" else ["--missing", "mean"]
    if "--target" in method:
        return Score(100 * lodemill(*call)["test_targets"][0]["r_squared"])
    if method == "svm":
        return Score(100 * lodemill(*call)["test_accuracy"])
    summary = lodemill(*call, "--probabilities", "--output", WORK / "probabilities.txt")
    found = pandas.read_csv(WORK / "probabilities.txt", sep="\t", header=None).to_numpy()[:, 1:]
    loss = log_loss(found.astype(float), summary["classes"], test.y)
    return Score(100 * summary["test_accuracy"], loss)


def theirs(method: str, train: pandas.DataFrame, test: pandas.DataFrame) -> Score:
    x = train.drop(columns="y")
    numbers = list(x.select_dtypes("number"))
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    model = make_pipeline(encoder, PEERS[method]()).fit(x, train.y)
    points = 100 * model.score(test[x.columns], test.y)
    if not hasattr(model, "predict_proba"):
        return Score(points)
    return Score(points, log_loss(model.predict_proba(test[x.columns]), model.classes_, test.y))


def methods_for(table: Table) -> list[str]:
    return [method for method in PEERS if ("--target" in method) == table.regression]


def mean(scores: list[Score]) -> Score:
    return Score(*(statistics.fmean(each) for each in zip(*scores, strict=True)))


def main() -> None:
    warnings.simplefilter("ignore")
    WORK.mkdir(exist_ok=True)
    results: dict[str, dict[str, list[Score]]] = {method: {} for method in PEERS}
    for table in tables():
        for method in methods_for(table):
            pair = results[method][table.name] = [
                mean([score(method, *split) for split in table.splits()])
                for score in [ours, theirs]
            ]
            print(table.name, method, *pair, file=sys.stderr)
    rows = []
    for method, pairs in results.items():
        own, peer = (mean([pair[side] for pair in pairs.values()]) for side in [0, 1])
        gap, name = min((a.points - b.points, name) for name, (a, b) in pairs.items())
        points = f"{own.points:.2f} / {peer.points:.2f}"
        losses = f"{own.log_loss:.3f} / {peer.log_loss:.3f}" if own.log_loss else ""
        rows.append([f"`{method}`", len(pairs), points, losses, f"{gap:+.2f} on {name}"])
    header = ["lodemill / scikit-learn", "Tables", "Mean score", "Mean log-loss", "Smallest lead"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
