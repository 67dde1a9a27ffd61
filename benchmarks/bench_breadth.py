"""Every feature on a small and a large input, beside its fastest peer, worst ratio first.

Arguments, if any, name the subjects to run.
"""

import os

os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")})
os.environ.update(POLARS_MAX_THREADS="1", PARLAY_NUM_THREADS="1")

import statistics
import sys

import breadth_bindings
import breadth_surrogate
import breadth_training
import breadth_use
from breadth_data import Comparison
from harness import WORK, figure, print_ratios, print_table


def ratio(each: Comparison) -> float:
    return each.peer.seconds / each.ours.seconds


def main() -> None:
    WORK.mkdir(exist_ok=True)
    pairs: list[tuple[Comparison, Comparison]] = []
    modules = breadth_use, breadth_training, breadth_surrogate, breadth_bindings
    for subject in (each for module in modules for each in module.SUBJECTS):
        if subject.__name__ in sys.argv or len(sys.argv) == 1:
            print(subject.__name__, file=sys.stderr)
            pairs += zip(list(subject(0.05)), list(subject(1)), strict=True)
    pairs.sort(key=lambda pair: min(map(ratio, pair)))
    print_table(
        [
            "Work",
            "Large, ms",
            "Peer",
            "Peer / ours, small",
            "Large",
            "Quality, ours and the peer's",
        ],
        (
            [
                large.work,
                figure(1000 * large.ours.seconds),
                large.peer_name + " †" * large.easier,
                figure(ratio(small)),
                figure(ratio(large)),
                f"{large.ours.accuracy:.3f}, {large.peer.accuracy:.3f}"
                if large.ours.accuracy
                else "",
            ]
            for small, large in pairs
        ),
    )
    print_ratios(
        {
            f"Geometric mean without †, {name}": statistics.geometric_mean(
                ratio(pair[i]) for pair in pairs if not pair[i].easier
            )
            for i, name in enumerate(["small", "large"])
        }
    )


if __name__ == "__main__":
    main()
