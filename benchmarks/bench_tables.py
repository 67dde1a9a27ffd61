"""The tree's two tables on one and two ranks, in shared memory and on slow links."""

from harness import capped_link, figure, fill_new_memory, lodemill, print_table
from tree_shapes import TABLES, jobs


def cell(job: list[object], table: str, ranks: int, link: str = "") -> str:
    fill_new_memory()
    summary = lodemill(*job, "--table", table, ranks=ranks, link=link)
    return f"{figure(summary['fit_seconds'])} s, {summary['peak_memory_mb']:.0f} MB"


def main() -> None:
    with capped_link("1gbit") as fast, capped_link("100mbit") as slow:
        rows = [
            [
                name,
                f"`{table.title()}`",
                cell(job, table, 1),
                *(cell(job, table, 2, link) for link in ("", fast, slow)),
            ]
            for name, job in jobs()
            for table in TABLES
        ]
    print_table(["Data", "Table", "1 rank", "2 ranks, shared memory", "1 Gbit", "100 Mbit"], rows)


if __name__ == "__main__":
    main()
