"""The averaged SVM beside liblinear, and SGD beside scikit-learn, on a generated libsvm file."""

import pathlib
import subprocess
import warnings
from functools import partial
from typing import Any

import sklearn.datasets
import sklearn.linear_model

from harness import (
    BUILD,
    WORK,
    Result,
    command,
    generate,
    lodemill,
    measure,
    print_ratios,
    print_results,
    run_measured,
    take_turns,
)

EPOCHS = 5


def our_svm(train: pathlib.Path, test: pathlib.Path, *options: str) -> Result:
    result = run_measured(command("svm", train, "--model", WORK / "ours", "--threads", 2, *options))
    result.accuracy = lodemill("predict", WORK / "ours", test)["test_accuracy"]
    return result


def their_svm(train: pathlib.Path, test: pathlib.Path) -> Result:
    result = run_measured(["liblinear-train", "-q", "-s", "2", "-B", "1", train, WORK / "theirs"])
    text = subprocess.check_output(["liblinear-predict", test, WORK / "theirs", "/dev/null"])
    result.accuracy = float(text.split()[2].rstrip(b"%")) / 100
    return result


def our_epoch(train: pathlib.Path, test: pathlib.Path) -> Result:
    summary = lodemill(
        "sgd", train, "--test", test, "--epochs", EPOCHS, "--threads", 1, "--cache-mb", 100_000
    )
    return Result(summary["epoch_seconds"] / EPOCHS, summary["test_accuracy"])


def their_epoch(x: Any, y: Any, test_x: Any, test_y: Any) -> Result:
    model = sklearn.linear_model.SGDClassifier(
        loss="log_loss", alpha=1 / len(y), max_iter=EPOCHS, tol=None
    )
    return Result(measure(lambda: model.fit(x, y)).seconds / EPOCHS, model.score(test_x, test_y))


def load_for_sklearn(path: pathlib.Path, features: int) -> tuple[Any, Any]:
    x, y = sklearn.datasets.load_svmlight_file(str(path), n_features=features)
    x.indices, x.indptr = x.indices.astype("int32"), x.indptr.astype("int32")
    return x, y


def main() -> None:
    warnings.simplefilter("ignore")
    test = generate("sparse-test.svm", "sparse", "--rows", 200_000, "--seed", 2)
    train = generate("sparse.svm", "sparse", "--rows", 1_000_000)
    arrays = [array for path in (train, test) for array in load_for_sklearn(path, 200)]
    results = take_turns(
        {
            "`lodemill svm`": partial(our_svm, train, test),
            "`lodemill svm --loader indexed`": partial(our_svm, train, test, "--loader", "indexed"),
            "`lodemill svm --refine on`": partial(our_svm, train, test, "--refine", "on"),
            "`liblinear-train -s 2 -B 1`": partial(their_svm, train, test),
            "Reading: lodemill, 1 thread": partial(
                run_measured, [BUILD / "bin" / "bench-loading", train, "memory", 0, 2]
            ),
            # It reads the file, and then refuses this C.
            "Reading: liblinear": partial(
                run_measured, ["liblinear-train", "-c", "-1", train], status=1
            ),
            "An epoch: lodemill, 1 thread": partial(our_epoch, train, test),
            f"An epoch: scikit-learn {sklearn.__version__}": partial(their_epoch, *arrays),
        },
        3,
    )
    print_results(f"{train.stat().st_size / 1e6:.0f} MB", results)
    svm, indexed, exact, liblinear, reading, their_reading, epoch, sklearn_epoch = results.values()
    print_ratios(
        {
            "liblinear / lodemill, training": liblinear.seconds / svm.seconds,
            "liblinear / lodemill, refined": liblinear.seconds / exact.seconds,
            "liblinear / lodemill `Indexed`, memory": liblinear.megabytes / indexed.megabytes,
            "liblinear / lodemill, reading": their_reading.seconds / reading.seconds,
            "scikit-learn / lodemill, an epoch": sklearn_epoch.seconds / epoch.seconds,
        }
    )


if __name__ == "__main__":
    main()
