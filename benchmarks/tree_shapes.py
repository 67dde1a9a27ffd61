"""The four shapes of data on which Kubota and others compared the two tables."""

from collections.abc import Iterator

from harness import generate

SHAPES = [(8_000_000, 10), (4_000_000, 20), (2_000_000, 40), (1_000_000, 80)]
TABLES = ["replicated", "distributed"]


def jobs() -> Iterator[tuple[str, list[object]]]:
    """The name and the command of each. As in the paper, the ranks divide the records."""
    for rows, attributes in SHAPES:
        path = generate("shape.csv", "agrawal", "--rows", rows, "--attributes", attributes)
        options = ["--max-depth", 12, "--threads", 1, "--parallel", "data"]
        yield f"{rows // 1_000_000}M x {attributes}", ["tree", path, *options]
        path.unlink()
