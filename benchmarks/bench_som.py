"""Batch epochs of the self-organising map beside somoclu, from the same start and on the same schedule."""

import argparse
import os
import pathlib
import time
from functools import partial
from typing import Any

os.environ["OMP_NUM_THREADS"] = "2"

import numpy  # noqa: E402
import somoclu  # noqa: E402

import fashion  # noqa: E402
from harness import WORK, Result, generate, lodemill, print_goals, print_table, take_turns  # noqa: E402

EPOCHS = 3


def quantisation_error(rows: Any, units: Any) -> float:
    rows, units = rows.astype(float), units.astype(float)
    norms = (units**2).sum(1)
    winners = numpy.concatenate(
        [(norms - 2 * part @ units.T).argmin(1) for part in numpy.array_split(rows, 50)]
    )
    return float(numpy.linalg.norm(rows - units[winners], axis=1).mean())


def theirs(rows: Any, start: Any, side: int) -> Result:
    """somoclu's radius is two deviations. Its last search for winners counts as a whole epoch."""
    peer = somoclu.Somoclu(side, side, start.copy(), compactsupport=False, std_coeff=0.5)
    began = time.perf_counter()
    peer.train(rows, EPOCHS, radius0=11, radiusN=1, scale0=1, scaleN=1)
    seconds = (time.perf_counter() - began) / (EPOCHS + 1)
    return Result(seconds, quantisation_error(rows, peer.codebook.reshape(side * side, -1)))


def ours(path: pathlib.Path, side: int, threads: int, ranks: int = 1) -> Result:
    schedule = (
        f"--map {side}x{side} --epochs {EPOCHS} --radius 5.5 --final-radius 0.5 --cooling linear"
    )
    summary = lodemill(
        "som",
        path,
        "--ignore",
        "label",
        "--codebook",
        WORK / "start.csv",
        *schedule.split(),
        "--threads",
        threads,
        ranks=ranks,
    )
    return Result(
        summary["epoch_seconds"] / EPOCHS, summary["quantisation_error"], summary["peak_memory_mb"]
    )


def product_rate() -> float:
    """Floating-point operations a second in NumPy's BLAS, on both cores."""
    matrix = numpy.ones((3000, 3000), numpy.float32)
    other, times = matrix.copy(), []
    for _ in range(5):
        began = time.perf_counter()
        numpy.matmul(matrix, other)
        times.append(time.perf_counter() - began)
    return 2 * 3000**3 / min(times)


def compare(name: str, path: pathlib.Path, side: int, rounds: int) -> None:
    rows = numpy.ascontiguousarray(
        numpy.loadtxt(path, numpy.float32, delimiter=",", skiprows=1)[:, :-1]
    )
    start = rows[numpy.random.default_rng(1).choice(len(rows), side * side, replace=False)]
    numpy.savetxt(WORK / "start.csv", start, delimiter=",")
    results = take_turns(
        {
            "lodemill, 2 threads": partial(ours, path, side, 2),
            "somoclu, 2 threads": partial(theirs, rows, start, side),
            "lodemill, 1 thread": partial(ours, path, side, 1),
            "lodemill, 2 ranks": partial(ours, path, side, 1, 2),
        },
        rounds,
    )
    print_table(
        [name, "Seconds an epoch", "Quantisation error"],
        ([key, f"{r.seconds:.3f}", f"{r.accuracy:.5g}"] for key, r in results.items()),
    )
    threads, peer, one, ranks = results.values()
    rate = product_rate()
    print_goals(
        [
            ("somoclu / lodemill", peer.seconds / threads.seconds, 25),
            ("somoclu / lodemill, error", peer.accuracy / threads.accuracy, 0.99),
            (
                f"of {rate / 1e9:.0f} GFLOP/s",
                2 * rows.size * side * side / threads.seconds / rate,
                0.6,
            ),
            ("1 rank / 2 ranks", one.seconds / ranks.seconds, 1.6),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    blobs = generate("blobs64.csv", "blobs", "--dimensions", 64)
    compare("Fashion-MNIST, 60k x 784, 20 x 20", fashion.write_csv("train", WORK), 20, rounds)
    compare("Blobs, 100k x 64, 50 x 50", blobs, 50, rounds)
    few = generate("blobs3.csv", "blobs", "--dimensions", 3, "--rows", 10_000)
    huge = lodemill("som", few, "--ignore", "label", "--map", "1000x1000", "--epochs", 5)
    print(
        f"1000 x 1000: {huge['epoch_seconds'] / 5:.1f} s an epoch, {huge['peak_memory_mb']:.0f} MB"
    )


if __name__ == "__main__":
    main()
