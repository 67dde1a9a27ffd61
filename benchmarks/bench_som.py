"""Batch epochs of the self-organising map beside somoclu, from the same start and on the same schedule."""

import os
import pathlib
from functools import partial
from typing import Any

os.environ["OMP_NUM_THREADS"] = "2"

import numpy
import somoclu

import fashion
from harness import (
    WORK,
    Result,
    generate,
    lodemill,
    measure,
    print_ratios,
    print_results,
    take_turns,
)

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
    result = measure(lambda: peer.train(rows, EPOCHS, radius0=11, radiusN=1, scale0=1, scaleN=1))
    result.seconds /= EPOCHS + 1
    result.accuracy = quantisation_error(rows, peer.codebook.reshape(side * side, -1))
    return result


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
    """The operations a second of a large product of floats in NumPy's BLAS."""
    left, right = numpy.ones((2, 3000, 3000), numpy.float32)
    return 2 * 3000**3 / min(measure(lambda: left @ right).seconds for _ in range(5))


def compare(name: str, path: pathlib.Path, side: int) -> dict[str, float]:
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
        3,
    )
    print_results(
        f"An epoch of {name}, {len(rows):,} x {rows.shape[1]}, on {side} x {side} units",
        results,
        "Quantisation error",
    )
    threads, peer, one, ranks = (result.seconds for result in results.values())
    rate = 2 * rows.size * len(start) / threads
    return {
        f"somoclu / lodemill, {name}": peer / threads,
        f"1 rank / 2 ranks, {name}": one / ranks,
        f"lodemill's rate / the BLAS's, {name}": rate / product_rate(),
    }


def main() -> None:
    ratios = compare("Fashion-MNIST", fashion.write_csv("train", WORK), 20)
    ratios |= compare("blobs", generate("blobs64.csv", "blobs", "--dimensions", 64), 50)
    print_ratios(ratios)
    few = generate("blobs3.csv", "blobs", "--dimensions", 3, "--rows", 10_000)
    huge = lodemill("som", few, "--ignore", "label", "--map", "1000x1000", "--epochs", 3)
    print(
        f"1000 x 1000 units on 10,000 x 3 take {huge['epoch_seconds'] / 3:.1f} s an epoch, in {huge['peak_memory_mb']:.0f} MB."
    )


if __name__ == "__main__":
    main()
