"""One tree on Agrawal F7, beside scikit-learn, XGBoost (exact) and LightGBM (binned)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import pandas
import sklearn.tree
import xgboost

from harness import Result, generate, lodemill, measure, print_ratios, print_results, take_turns

DEPTH = 12


def peers() -> dict[str, Callable[[], Any]]:
    """Each grows one tree on all rows, with no limit but the depth."""
    one_tree = {"n_estimators": 1, "max_depth": DEPTH, "learning_rate": 1, "min_child_weight": 0}
    made: dict[str, Callable[[], Any]] = {
        f"scikit-learn {sklearn.__version__}": partial(
            sklearn.tree.DecisionTreeClassifier, max_depth=DEPTH
        )
    }
    for threads, name in [(1, ""), (2, ", 2 threads")]:
        made[f"XGBoost {xgboost.__version__}, exact{name}"] = partial(
            xgboost.XGBClassifier, tree_method="exact", reg_lambda=0, n_jobs=threads, **one_tree
        )
        made[f"LightGBM {lightgbm.__version__}, binned{name}"] = partial(
            lightgbm.LGBMClassifier,
            num_leaves=2**DEPTH,
            min_child_samples=1,
            n_jobs=threads,
            verbose=-1,
            **one_tree,
        )
    return made


def main() -> None:
    train = generate("f7.csv", "agrawal", "--rows", 1_000_000)
    test = generate("f7-test.csv", "agrawal", "--rows", 100_000, "--seed", 2)
    (x, y), (test_x, test_y) = (
        (frame.iloc[:, :-1].to_numpy("float32"), (frame["group"] == "B").to_numpy(int))
        for frame in map(pandas.read_csv, [train, test])
    )

    def ours(threads: int, ranks: int, *policies: str) -> Result:
        options = ["--test", test, "--max-depth", DEPTH, "--threads", threads, *policies]
        summary = lodemill("tree", train, *options, ranks=ranks)
        return Result(summary["fit_seconds"], summary["test_accuracy"], summary["peak_memory_mb"])

    def theirs(make: Callable[[], Any]) -> Result:
        model = make()
        result = measure(lambda: model.fit(x, y))
        result.accuracy = (model.predict(test_x) == test_y).mean()
        return result

    contenders: dict[str, Callable[[], Result]] = {
        "lodemill": partial(ours, 1, 1),
        "lodemill, 2 threads": partial(ours, 2, 1),
        "lodemill, 2 ranks": partial(ours, 1, 2),
        **{name: partial(theirs, make) for name, make in peers().items()},
    }
    results = take_turns(contenders, 5)
    print_results("One thread, unless it says more", results)
    one, two, ranks, scikit, exact, binned, exact_two, binned_two = (
        r.seconds for r in results.values()
    )
    print_ratios(
        {
            "scikit-learn / lodemill, 1 core": scikit / one,
            "XGBoost / lodemill, 1 core": exact / one,
            "XGBoost / lodemill, 2 cores": exact_two / two,
            "LightGBM / lodemill, 1 core": binned / one,
            "LightGBM / lodemill, 2 cores": binned_two / two,
            "1 thread / 2 threads": one / two,
            "1 rank / 2 ranks": one / ranks,
        }
    )


if __name__ == "__main__":
    main()
