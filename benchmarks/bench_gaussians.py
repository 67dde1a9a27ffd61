"""SGD on two unit Gaussians at 0 and 5 in two dimensions, with one worker and with four."""

import numpy

from harness import CORES, WORK, figure, lodemill, print_table

POINTS = 10_000


def write(name: str, seed: int) -> str:
    labels = numpy.arange(POINTS) >= POINTS // 2
    points = numpy.random.default_rng(seed).normal(5 * labels[:, None], 1, (POINTS, 2))
    WORK.mkdir(exist_ok=True)
    numpy.savetxt(
        WORK / name, numpy.c_[points, labels], "%.6g", ",", header="x,y,label", comments=""
    )
    return str(WORK / name)


def main() -> None:
    train, test = write("gaussians.csv", 1), write("gaussians-test.csv", 2)
    runs = [
        (1, 1, "bulk"),
        (10, 1, "bulk"),
        *((10, 4, sync) for sync in ("bulk", "periodic", "final", "stale")),
    ]
    rows = []
    for batch, workers, sync in runs:
        options = (
            f"--rate 0.2 --epochs 100 --batch {batch} --sync {sync} --threads 1 --no-standardize"
        )
        summary = lodemill("sgd", train, "--test", test, *options.split(), ranks=workers)
        time = figure(1000 * summary["fit_seconds"]) if workers <= CORES else "too few cores"
        mode = f"`{sync}`" if workers > 1 else ""
        rows.append(
            [
                batch,
                workers,
                mode,
                figure(summary["losses"][-1]),
                f"{summary['test_accuracy']:.2%}",
                time,
            ]
        )
    print_table(["Batch", "Workers", "`sync`", "Last loss", "Accuracy", "Milliseconds"], rows)


if __name__ == "__main__":
    main()
