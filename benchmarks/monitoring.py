"""What the ranks of a run of the program send, as Open MPI's monitoring counts it."""

import pathlib
import tempfile
from dataclasses import dataclass
from typing import Any

from harness import lodemill


@dataclass
class Traffic:
    """Each list has an entry for each rank. The messages include those within collectives."""

    summary: Any
    megabytes: list[float]
    messages: list[int]
    collectives: list[int]


def monitored(*job: object, ranks: int) -> Traffic:
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "pml": "ob1,monitoring",
            # Shared memory would add the pages of all other ranks to each one's peak.
            "btl": "tcp,self",
            "btl_tcp_if_include": "lo",
            "mpi_yield_when_idle": "1",
            "pml_monitoring_enable": "1",
            "pml_monitoring_enable_output": "3",
            "pml_monitoring_filename": f"{folder}/sent",
        }
        mpi = [word for key, value in settings.items() for word in ("--mca", key, value)]
        summary = lodemill(*job, ranks=ranks, mpi=mpi)
        tables = [
            [line.split() for line in path.read_text().splitlines()]
            for path in pathlib.Path(folder).iterdir()
        ]

    def totals(kinds: tuple[str, ...], column: int) -> list[int]:
        return [
            sum(int(line[column]) for line in table if line[:1] and line[0] in kinds)
            for table in tables
        ]

    return Traffic(
        summary,
        [sent / 1e6 for sent in totals(("E",), 3)],
        totals(("E",), 5),
        totals(("O2A", "A2O", "A2A"), 4),
    )
