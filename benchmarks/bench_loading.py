"""Four ways to get subsamples, on generated files of the shapes that Kurbakov and others used."""

import os
import pathlib
import subprocess
from functools import partial

from harness import BUILD, Result, generate, print_table, take_turns

SHAPES = [(35_000, 22, 0.59), (60_000, 576, 0.67), (60_000, 784, 0.62), (4_900_000, 54, 0.10)]
STRATEGIES = ["memory", "stream", "indexed", "mapped"]


def evict(path: pathlib.Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def load(path: pathlib.Path, strategy: str, subsamples: int, rows: int, cold: bool) -> Result:
    if cold:
        evict(path)
    call = [BUILD / "bin" / "bench-loading", path, strategy, subsamples, rows]
    return Result(float(subprocess.check_output(list(map(str, call)))))


def main() -> None:
    table = []
    for rows, features, density in SHAPES:
        path = generate(
            "shape.svm", "sparse", "--rows", rows, "--features", features, "--density", density
        )
        for subsamples in (100, 500):
            results = take_turns(
                {
                    (strategy, cold): partial(load, path, strategy, subsamples, 300, cold)
                    for strategy in STRATEGIES
                    for cold in (True, False)
                },
                1,
            )
            table.append(
                [
                    f"{rows:,} x {features}, {path.stat().st_size / 1e6:.0f} MB",
                    subsamples,
                    *(
                        " / ".join(
                            f"{results[strategy, cold].seconds:.2f}" for cold in (False, True)
                        )
                        for strategy in STRATEGIES
                    ),
                ]
            )
    print_table(["File", "Subsamples", "In memory", "`Stream`", "`Indexed`", "`Mapped`"], table)


if __name__ == "__main__":
    main()
