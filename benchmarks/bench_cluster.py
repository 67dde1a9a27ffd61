"""The clustering beside the hdbscan package, and beside nanoflann's neighbour search alone."""

import argparse
import pathlib
import subprocess
import time
from functools import partial

import hdbscan
import pandas
import sklearn.metrics

from harness import BUILD, Result, generate, lodemill, print_goals, print_table, take_turns


def ours(path: pathlib.Path, threads: int, ranks: int = 1, table: str = "replicated") -> Result:
    summary = lodemill(
        "cluster", path, "--label", "label", "--threads", threads, "--table", table, ranks=ranks
    )
    return Result(summary["fit_seconds"], summary["adjusted_rand_index"], summary["peak_memory_mb"])


def their_clustering(path: pathlib.Path) -> Result:
    frame = pandas.read_csv(path)
    model = hdbscan.HDBSCAN(min_cluster_size=len(frame) // 100, min_samples=10, core_dist_n_jobs=2)
    start = time.perf_counter()
    labels = model.fit_predict(frame.iloc[:, :-1].to_numpy())
    return Result(
        time.perf_counter() - start, sklearn.metrics.adjusted_rand_score(frame["label"], labels)
    )


def their_neighbours(path: pathlib.Path) -> Result:
    return Result(float(subprocess.check_output([BUILD / "bin" / "bench-nanoflann", path, "12"])))


def million(seed: int) -> pathlib.Path:
    return generate(
        "million.csv",
        "blobs",
        "--rows",
        1_000_000,
        "--noise",
        0.2,
        "--separation",
        8,
        "--seed",
        seed,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument(
        "--seeds", action="store_true", help="only score the million on three seeds"
    )
    options = parser.parse_args()
    if options.seeds:
        summaries = [lodemill("cluster", million(seed), "--label", "label") for seed in (1, 2, 3)]
        return print_table(
            ["Clusters", "Hit rate"], ([s["clusters"], f"{s['hit_rate']:.2%}"] for s in summaries)
        )

    small, large = generate("blobs.csv", "blobs"), million(1)
    results = take_turns(
        {
            "100k: lodemill, 2 threads": partial(ours, small, 2),
            "100k: hdbscan, 2 jobs": partial(their_clustering, small),
        },
        3 * options.rounds,
    )
    results |= take_turns(
        {
            "1M: lodemill, 2 threads": partial(ours, large, 2),
            "1M: nanoflann's search alone, 2 threads": partial(their_neighbours, large),
            "1M: lodemill, 1 thread": partial(ours, large, 1),
            "1M: lodemill, 2 ranks": partial(ours, large, 1, 2),
            "1M: lodemill, 4 ranks, `Distributed`": partial(ours, large, 1, 4, "distributed"),
        },
        options.rounds,
    )
    print_table(
        ["", "Seconds", "Adjusted Rand index", "Peak a rank, MB"],
        (
            [
                name,
                f"{r.seconds:.2f}",
                f"{r.accuracy:.3f}" if r.accuracy else "",
                round(r.megabytes) or "",
            ]
            for name, r in results.items()
        ),
    )
    few, peer, many, search, one, two, four = results.values()
    print_goals(
        [
            ("hdbscan / lodemill", peer.seconds / few.seconds, 30),
            ("nanoflann / lodemill", search.seconds / many.seconds, 2),
            ("1 GB / lodemill", 1000 / many.megabytes, 1),
            ("1 rank / 2 ranks", one.seconds / two.seconds, 1.5),
            ("1 rank / 4 distributed, memory", one.megabytes / four.megabytes, 2),
        ]
    )


if __name__ == "__main__":
    main()
