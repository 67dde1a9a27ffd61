"""What the busiest rank sends and holds in weak scaling, and the efficiency that this predicts.

Arguments, if any, name the methods to run.
"""

import math
import sys

from harness import figure, generate, lodemill, print_table
from monitoring import Traffic, monitored

ROWS = 20_000
RANKS = [4, 16, 32, 64]
FAR = 1024
LATENCY, BANDWIDTH = 2e-6, 10e3  # Seconds a message, and megabytes a second.

DATA = {
    "loans": "agrawal --function 7",
    "sparse": "sparse --features 100 --density 0.2",
    "blobs": "blobs --dimensions 3",
}
# Trees have a fixed depth, since a model that grows with the rows must reach every rank.
JOBS = {
    "tree": ("loans", "--parallel data --table distributed --max-depth 8"),
    "forest": ("loans", "--parallel data --trees 4 --max-depth 8"),
    "boost": ("loans", "--parallel data --trees 10"),
    "svm": ("sparse", "--refine on"),
    "sgd": ("sparse", ""),
    "cluster": ("blobs", "--ignore label --table distributed"),
    "dbscan": ("blobs", "--ignore label --table distributed --radius 0.01"),
    "bp": ("loans", "--parallel data --epochs 1"),
    "som": ("blobs", "--ignore label --parallel data --map 20x20"),
}


def extrapolated(at_16: float, at_64: float) -> float:
    """The value at FAR ranks, by the power of the ranks that it follows from 16 to 64."""
    return at_64 * math.pow(max(1, at_64 / at_16), math.log(FAR / 64, 4))


def efficiency(alone: float, runs: dict[int, Traffic]) -> float:
    messages = extrapolated(max(runs[16].messages), max(runs[64].messages))
    megabytes = extrapolated(max(runs[16].megabytes), max(runs[64].megabytes))
    return alone / (alone + messages * LATENCY + megabytes / BANDWIDTH)


def main() -> None:
    files = {
        (name, ranks): generate(f"weak-{name}-{ranks}", *words.split(), "--rows", ROWS * ranks)
        for name, words in DATA.items()
        for ranks in [1, *RANKS]
    }
    rows = []
    for method in sys.argv[1:] or JOBS:
        name, options = JOBS[method]
        words = [*options.split(), "--threads", "1"]
        alone = lodemill(method, files[name, 1], *words)
        runs = {
            ranks: monitored(method, files[name, ranks], *words, ranks=ranks) for ranks in RANKS
        }
        rows.append(
            [
                f"`{method}`",
                ", ".join(figure(max(run.megabytes)) for run in runs.values()),
                ", ".join(f"{max(run.messages) / 1000:.1f}" for run in runs.values()),
                ", ".join(str(max(run.collectives)) for run in runs.values()),
                ", ".join(f"{run.summary['peak_memory_mb']:.0f}" for run in runs.values()),
                f"{efficiency(alone['read_seconds'] + alone['fit_seconds'], runs):.0%}",
            ]
        )
        print(*rows[-1], sep=" | ", file=sys.stderr)
    print_table(
        [
            f"At {', '.join(map(str, RANKS))} ranks",
            "MB sent",
            "Thousands of messages",
            "Collectives",
            "Peak, MB",
            f"Predicted efficiency at {FAR:,}",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
