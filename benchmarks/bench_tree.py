"""One tree on Agrawal F7, beside scikit-learn, XGBoost (exact) and LightGBM (binned)."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import pandas
import sklearn.tree
import xgboost

from harness import Result, generate, lodemill, print_goals, print_table, take_turns


def peers(depth: int) -> dict[tuple[str, int], Callable[[], Any]]:
    """Each grows one tree on all rows, with no limit but the depth."""
    made: dict[tuple[str, int], Callable[[], Any]] = {
        (f"scikit-learn {sklearn.__version__}", 1): partial(
            sklearn.tree.DecisionTreeClassifier, max_depth=depth
        )
    }
    for threads in (1, 2):
        made[f"XGBoost {xgboost.__version__}, exact", threads] = partial(
            xgboost.XGBClassifier,
            n_estimators=1,
            tree_method="exact",
            max_depth=depth,
            learning_rate=1,
            reg_lambda=0,
            min_child_weight=0,
            n_jobs=threads,
        )
        made[f"LightGBM {lightgbm.__version__}, binned", threads] = partial(
            lightgbm.LGBMClassifier,
            n_estimators=1,
            max_depth=depth,
            num_leaves=2 ** min(depth, 17),
            learning_rate=1,
            min_child_samples=1,
            min_child_weight=0,
            n_jobs=threads,
            verbose=-1,
        )
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--depth", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    train = generate("f7.csv", "agrawal", "--rows", options.rows)
    test = generate("f7-test.csv", "agrawal", "--rows", 100_000, "--seed", 2)
    (x, y), (test_x, test_y) = (
        (frame.iloc[:, :-1].to_numpy("float32"), (frame["group"] == "B").to_numpy(int))
        for frame in map(pandas.read_csv, [train, test])
    )

    def ours(threads: int, ranks: int, *policies: str) -> Result:
        summary = lodemill(
            "tree",
            train,
            "--test",
            test,
            "--max-depth",
            options.depth,
            "--threads",
            threads,
            *policies,
            ranks=ranks,
        )
        return Result(summary["fit_seconds"], summary["test_accuracy"], summary["peak_memory_mb"])

    def theirs(make: Callable[[], Any]) -> Result:
        model = make()
        start = time.perf_counter()
        model.fit(x, y)
        return Result(time.perf_counter() - start, (model.predict(test_x) == test_y).mean())

    contenders: dict[tuple[str, int], Callable[[], Result]] = {
        ("lodemill", 1): partial(ours, 1, 1),
        ("lodemill, 2 threads", 2): partial(ours, 2, 1),
        ("lodemill, 2 ranks", 2): partial(ours, 1, 2),
        ("lodemill, 2 ranks, `Data`", 2): partial(ours, 1, 2, "--parallel", "data"),
        ("lodemill, 2 ranks, `Distributed`", 2): partial(ours, 1, 2, "--table", "distributed"),
        **{key: partial(theirs, make) for key, make in peers(options.depth).items()},
    }
    results = take_turns(contenders, options.rounds)
    print_table(
        ["", "Cores", "Fit, s", "Accuracy", "Peak, MB"],
        (
            [name, cores, f"{r.seconds:.3f}", f"{r.accuracy:.2%}", round(r.megabytes) or ""]
            for (name, cores), r in results.items()
        ),
    )

    def seconds(start: str, cores: int) -> float:
        return next(
            r.seconds
            for (name, used), r in results.items()
            if name.startswith(start) and used == cores
        )

    one, threads = seconds("lodemill", 1), seconds("lodemill, 2 threads", 2)
    print_goals(
        [
            ("scikit-learn / lodemill, 1 core", seconds("scikit", 1) / one, 12),
            ("LightGBM / lodemill, 1 core", seconds("LightGBM", 1) / one, 1),
            ("LightGBM / lodemill, 2 cores", seconds("LightGBM", 2) / threads, 1),
            ("1 thread / 2 threads", one / threads, 1.5),
            ("1 rank / 2 ranks", one / seconds("lodemill, 2 ranks", 2), 1.5),
        ]
    )


if __name__ == "__main__":
    main()
