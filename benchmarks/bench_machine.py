"""The rates of this machine, which bound every method."""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import numpy

from harness import figure, fill_new_memory, measure, print_table


def main() -> None:
    size, side = 500_000_000, 3000
    source, target = numpy.ones(size, numpy.uint8), numpy.ones(size, numpy.uint8)
    left, right = numpy.ones((2, side, side), numpy.float32)

    work = {
        "A product of floats in NumPy's BLAS, GFLOP/s": (2 * side**3, lambda: left @ right),
        "Reading memory, GB/s": (size, source.max),
        "Copying it, GB/s": (size, lambda: numpy.copyto(target, source)),
        "Filling new memory, GB/s": (size, lambda: fill_new_memory(size)),
    }
    print_table(
        ["One core", "Best of five"],
        (
            [name, figure(amount / 1e9 / min(measure(call).seconds for _ in range(5)))]
            for name, (amount, call) in work.items()
        ),
    )


if __name__ == "__main__":
    main()
