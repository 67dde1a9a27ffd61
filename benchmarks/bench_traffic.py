"""What a rank sends and holds under the tree's two tables, and where the bytes would cross."""

import numpy

from harness import print_table
from monitoring import monitored
from tree_shapes import TABLES, jobs

RANKS = [2, 4, 8, 16]


def traffic(job: list[object], table: str, ranks: int) -> tuple[float, float]:
    """The megabytes that the mean rank sends, as Open MPI counts them, and the largest peak."""
    run = monitored(*job, "--table", table, ranks=ranks)
    return sum(run.megabytes) / ranks, run.summary["peak_memory_mb"]


def crossing(replicated: list[float], distributed: list[float]) -> str:
    """The ranks P at which the whole table's sum, a, meets the look-ups in a divided one, b/P."""
    ranks = numpy.array(RANKS)
    whole, divided = (numpy.array(sent) / (1 - 1 / ranks) for sent in (replicated, distributed))
    # Weighing by the ranks makes the errors relative.
    shared, a = numpy.polyfit(1 / ranks, whole, 1, w=ranks)
    b = divided[-1] * ranks[-1] - shared
    return f"{float(f'{b / a:.2g}'):.0f} ranks" if a > 0 else "none"


def main() -> None:
    rows = []
    for name, job in jobs():
        runs = {table: [traffic(job, table, ranks) for ranks in RANKS] for table in TABLES}
        predicted = crossing(*([sent for sent, _ in runs[table]] for table in TABLES))
        for table, last in zip(TABLES, ["", predicted], strict=True):
            rows.append(
                [
                    name,
                    f"`{table.title()}`",
                    *(f"{sent:.0f} / {peak:.0f}" for sent, peak in runs[table]),
                    last,
                ]
            )
    print_table(
        ["MB sent / held by a rank", "Table", *(f"{n} ranks" for n in RANKS), "Predicted crossing"],
        rows,
    )


if __name__ == "__main__":
    main()
