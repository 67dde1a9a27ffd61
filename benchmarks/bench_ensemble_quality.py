"""Ensembles and regression trees with no options, beside the defaults of their peers."""

import statistics
import sys
import warnings
from collections.abc import Callable
from typing import Any

import lightgbm
import pandas
import xgboost
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.tree import DecisionTreeRegressor

from harness import WORK, lodemill, print_table
from real_tables import Table, tables

# Our command, and the peer's classifier and regressor.
PEERS: dict[str, tuple[str, Callable[[], Any] | None, Callable[[], Any]]] = {
    "LightGBM": (
        "boost",
        lambda: lightgbm.LGBMClassifier(verbose=-1),
        lambda: lightgbm.LGBMRegressor(verbose=-1),
    ),
    "XGBoost": (
        "boost",
        lambda: xgboost.XGBClassifier(enable_categorical=True),
        lambda: xgboost.XGBRegressor(enable_categorical=True),
    ),
    "scikit-learn's forest": (
        "forest",
        lambda: RandomForestClassifier(n_jobs=-1, random_state=0),
        lambda: RandomForestRegressor(n_jobs=-1, random_state=0),
    ),
    "scikit-learn's regression tree": ("tree", None, lambda: DecisionTreeRegressor(random_state=0)),
}


def ours(command: str, table: Table, *options: object) -> float:
    scores = []
    for train, test in table.splits():
        train.to_csv(WORK / "train.csv", index=False)
        test.to_csv(WORK / "test.csv", index=False)
        call = [command, WORK / "train.csv", "--test", WORK / "test.csv", *options]
        summary = lodemill(*call, *(["--target", "y"] if table.regression else []))
        scores.append(summary.get("test_accuracy") or summary["test_targets"][0]["r_squared"])
    return 100 * statistics.fmean(scores)


def theirs(peer: str, table: Table) -> float:
    """The boosters get categories as such, and scikit-learn as indicators."""
    command, classifier, regressor = PEERS[peer]
    x = table.rows.drop(columns="y").reset_index(drop=True)
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude=["number", "bool"]), "category"))
    x = x if command == "boost" else pandas.get_dummies(x)
    x.columns = [f"x{i}" for i in range(x.shape[1])]
    y = table.rows.y.to_numpy() if table.regression else pandas.factorize(table.rows.y)[0]
    make, score = (
        (classifier, accuracy_score)
        if classifier and not table.regression
        else (regressor, r2_score)
    )
    return 100 * statistics.fmean(
        score(test.y, make().fit(train[x.columns], train.y).predict(test[x.columns]))
        for train, test in Table(table.name, x.assign(y=y)).splits()
    )


def main() -> None:
    warnings.simplefilter("ignore")
    WORK.mkdir(exist_ok=True)
    pairs: dict[str, dict[str, tuple[float, float]]] = {peer: {} for peer in PEERS}
    for table in tables():
        peers = [peer for peer in PEERS if table.regression or PEERS[peer][1]]
        own = {command: ours(command, table) for command in {PEERS[peer][0] for peer in peers}}
        for peer in peers:
            pairs[peer][table.name] = own[PEERS[peer][0]], theirs(peer, table)
            print(table.name, peer, pairs[peer][table.name], file=sys.stderr)
    rows = []
    for peer, scores in pairs.items():
        means = " / ".join(
            f"{statistics.fmean(side):.2f}" for side in zip(*scores.values(), strict=True)
        )
        gap, name = min((a - b, name) for name, (a, b) in scores.items())
        ahead = f"{sum(a >= b for a, b in scores.values())} of {len(scores)}"
        rows.append([f"`{PEERS[peer][0]}` / {peer}", means, ahead, f"{gap:+.2f} on {name}"])
    print_table(["lodemill / peer", "Mean score", "Tables level or ahead", "Smallest lead"], rows)


if __name__ == "__main__":
    main()
