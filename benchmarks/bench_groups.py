"""DBSCAN beside freud and the dbscan package, and the default clustering beside the fastest
spanning trees."""

import os

os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1", PARLAY_NUM_THREADS="1")

import itertools
import subprocess
from functools import partial
from typing import Any

import dbscan
import fast_hdbscan
import freud
import numpy
import quitefastmst

from harness import (
    BUILD,
    WORK,
    Result,
    figure,
    generate,
    lodemill,
    measure,
    print_table,
    public_data,
    take_turns,
)

BOX = WORK / "box.f32"
SIDE, RADIUS = 32, 0.1


def our_groups(copies: int, min_points: int, ranks: int) -> Result:
    program = [BUILD / "bin" / "bench-groups", BOX, copies, min_points, 1]
    output = subprocess.check_output(["mpirun", "-n", str(ranks), *map(str, program)])
    seconds, groups, bytes_a_point = map(float, output.split())
    return Result(seconds, groups, bytes_a_point)


def their_groups(points: Any, copies: int, min_points: int) -> Result:
    if min_points > 1:
        return measure(partial(dbscan.DBSCAN, points.astype(float), RADIUS, min_points))
    finder = freud.cluster.Cluster()
    system = (freud.box.Box.cube(SIDE * copies), points - SIDE * copies / 2)
    return measure(partial(finder.compute, system, neighbors={"r_max": RADIUS}))


def group_row(box: Any, copies: int, min_points: int) -> list[object]:
    shifts = itertools.product(range(copies), repeat=3)
    points = numpy.concatenate([box + SIDE * numpy.float32(shift) for shift in shifts])
    one, two, peer = take_turns(
        {
            1: partial(our_groups, copies, min_points, 1),
            2: partial(our_groups, copies, min_points, 2),
            0: partial(their_groups, points, copies, min_points),
        },
        7 if copies == 1 else 1,
    ).values()
    return [
        f"{len(points):,}, `min_points` {min_points}",
        one.time(),
        round(one.megabytes),
        figure(one.seconds / two.seconds),
        "dbscan" if min_points > 1 else "freud",
        figure(peer.seconds / one.seconds),
    ]


def default_row(rows: int, dimensions: int) -> list[object]:
    path = generate("groups.csv", "blobs", "--rows", rows, "--dimensions", dimensions, "--seed", 5)
    points = numpy.loadtxt(path, delimiter=",", skiprows=1, usecols=range(dimensions))
    name, fit = "quitefastmst", partial(quitefastmst.mst_euclid, M=12)
    if dimensions > 20:
        name, fit = "fast_hdbscan", fast_hdbscan.HDBSCAN(min_cluster_size=300, min_samples=12).fit
        fit(points[:2000])  # Numba compiles.

    def ours() -> Result:
        summary = lodemill("cluster", path, "--label", "label", "--threads", 1)
        return Result(summary["fit_seconds"], megabytes=summary["peak_memory_mb"])

    own, peer = take_turns({1: ours, 0: partial(measure, partial(fit, points))}, 3).values()
    ratio = figure(peer.seconds / own.seconds)
    return [f"{rows:,} x {dimensions}", own.time(), round(own.megabytes), name, ratio]


def main() -> None:
    freud.parallel.set_num_threads(1)
    box = numpy.load(public_data() / "nbody_box32.npy").astype(numpy.float32)
    WORK.mkdir(exist_ok=True)
    box.tofile(BOX)
    print_table(
        ["`Dbscan`, points", "Seconds", "Bytes a point", "1 rank / 2", "Peer", "Peer / lodemill"],
        [group_row(box, copies, min_points) for copies in (1, 4) for min_points in (1, 10)],
    )
    shapes = [(500_000, 2), (500_000, 3), (100_000, 10), (30_000, 100)]
    print_table(
        ["Default clustering", "Seconds", "Peak, MB", "Peer", "Peer / lodemill"],
        [default_row(*shape) for shape in shapes],
    )


if __name__ == "__main__":
    main()
