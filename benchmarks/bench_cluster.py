"""The clustering beside the hdbscan package, and beside nanoflann's neighbour search alone."""

import pathlib
import subprocess
from functools import partial

import hdbscan
import pandas
import sklearn.metrics

from harness import (
    BUILD,
    Result,
    generate,
    lodemill,
    measure,
    print_ratios,
    print_results,
    take_turns,
)


def ours(path: pathlib.Path, threads: int, ranks: int = 1, table: str = "replicated") -> Result:
    summary = lodemill(
        "cluster", path, "--label", "label", "--threads", threads, "--table", table, ranks=ranks
    )
    return Result(summary["fit_seconds"], summary["adjusted_rand_index"], summary["peak_memory_mb"])


def their_clustering(path: pathlib.Path) -> Result:
    frame = pandas.read_csv(path)
    model = hdbscan.HDBSCAN(min_cluster_size=len(frame) // 100, min_samples=10, core_dist_n_jobs=2)
    points = frame.iloc[:, :-1].to_numpy()
    result = measure(lambda: model.fit(points))
    result.accuracy = sklearn.metrics.adjusted_rand_score(frame["label"], model.labels_)
    return result


def their_neighbours(path: pathlib.Path) -> Result:
    return Result(float(subprocess.check_output([BUILD / "bin" / "bench-nanoflann", path, "12"])))


def main() -> None:
    small = generate("blobs.csv", "blobs")
    large = generate("million.csv", "blobs", "--rows", 1_000_000, "--noise", 0.2, "--separation", 8)
    results = take_turns(
        {
            "100k: lodemill, 2 threads": partial(ours, small, 2),
            "100k: hdbscan, 2 jobs": partial(their_clustering, small),
        },
        3,
    )
    results |= take_turns(
        {
            "1M: lodemill, 2 threads": partial(ours, large, 2),
            "1M: nanoflann's search alone, 2 threads": partial(their_neighbours, large),
            "1M: lodemill, 1 thread": partial(ours, large, 1),
            "1M: lodemill, 2 ranks": partial(ours, large, 1, 2),
            "1M: lodemill, 4 ranks, `Distributed`": partial(ours, large, 1, 4, "distributed"),
        },
        1,
    )
    print_results("", results, "Adjusted Rand index")
    few, peer, many, search, one, two, four = results.values()
    print_ratios(
        {
            "hdbscan / lodemill": peer.seconds / few.seconds,
            "nanoflann / lodemill": search.seconds / many.seconds,
            "1 rank / 2 ranks": one.seconds / two.seconds,
            "1 rank / 4 `Distributed`, memory": one.megabytes / four.megabytes,
        }
    )


if __name__ == "__main__":
    main()
