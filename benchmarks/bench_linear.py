"""The averaged SVM beside liblinear, and SGD beside scikit-learn, on a generated libsvm file."""

import argparse
import json
import pathlib
import subprocess
import time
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
    print_goals,
    print_table,
    run_measured,
    take_turns,
)

EPOCHS = 5


def our_svm(train: pathlib.Path, test: pathlib.Path, *options: str) -> Result:
    result = run_measured(command("svm", train, "--model", WORK / "ours", *options))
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
    return Result(summary["epoch_seconds"], summary["test_accuracy"])


def their_epoch(x: Any, y: Any, test_x: Any, test_y: Any) -> Result:
    model = sklearn.linear_model.SGDClassifier(
        loss="log_loss", alpha=1 / len(y), max_iter=EPOCHS, tol=None
    )
    start = time.perf_counter()
    model.fit(x, y)
    return Result((time.perf_counter() - start) / EPOCHS, model.score(test_x, test_y))


def load_for_sklearn(path: pathlib.Path, features: int) -> tuple[Any, Any]:
    x, y = sklearn.datasets.load_svmlight_file(str(path), n_features=features)
    x.indices, x.indptr = x.indices.astype("int32"), x.indptr.astype("int32")
    return x, y


def beyond_memory(test: pathlib.Path) -> None:
    train = generate("large.svm", "sparse", "--rows", 10_000_000)
    print(f"{train.stat().st_size / 1e9:.1f} GB, with the heap capped at 512 MB:\n")
    rows = []
    for call in ["svm", "svm --refine on", "sgd"]:
        capped = [
            "prlimit",
            "--data=512000000",
            *command(*call.split(), train, "--test", test, "--json"),
        ]
        summary = json.loads(subprocess.check_output(capped))
        rows.append(
            [
                f"`{call}`",
                f"{summary['read_seconds'] + summary['fit_seconds']:.1f}",
                f"{summary['test_accuracy']:.2%}",
            ]
        )
    train.unlink()
    print_table(["", "Seconds", "Accuracy"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=200, help="a row has 50 of them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--large", action="store_true", help="only train on 5 GB with a capped heap"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    kind = ["sparse", "--features", options.features, "--density", 50 / options.features]
    test = generate("sparse-test.svm", *kind, "--rows", 200_000, "--seed", 2)
    if options.large:
        return beyond_memory(test)
    train = generate("sparse.svm", *kind, "--rows", 1_000_000)
    arrays = [array for path in (train, test) for array in load_for_sklearn(path, options.features)]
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
        options.rounds,
    )
    print(f"{train.stat().st_size / 1e6:.0f} MB:\n")
    print_table(
        ["", "Seconds", "Accuracy", "Peak, MB"],
        (
            [
                name,
                f"{r.seconds:.2f}",
                f"{r.accuracy:.2%}" if r.accuracy else "",
                round(r.megabytes) or "",
            ]
            for name, r in results.items()
        ),
    )

    svm, indexed, _, liblinear, reading, their_reading, epoch, sklearn_epoch = results.values()
    print_goals(
        [
            ("liblinear / lodemill, time", liblinear.seconds / svm.seconds, 25),
            ("lodemill - liblinear, points", 100 * (svm.accuracy - liblinear.accuracy), -0.1),
            ("liblinear / lodemill unmapped, memory", liblinear.megabytes / indexed.megabytes, 10),
            ("liblinear / lodemill, reading", their_reading.seconds / reading.seconds, 6),
            ("scikit-learn / lodemill, an epoch", sklearn_epoch.seconds / epoch.seconds, 2),
        ]
    )


if __name__ == "__main__":
    main()
