"""Time and memory at ten times the size, and the tree under a memory limit."""

from functools import partial

from harness import WORK, Result, fill_new_memory, generate, lodemill, print_table, take_turns

# The generator, the smaller size, and the command.
JOBS = {
    "Tree, 9 attributes": ("agrawal", 1_000_000, "tree --max-depth 12"),
    "SVM, 50 values a row": ("sparse", 1_000_000, "svm --loader indexed"),
    "SGD, 50 values a row": ("sparse", 1_000_000, "sgd --loader indexed --epochs 1"),
    "Network, 64 columns": ("blobs --dimensions 64", 100_000, "bp --epochs 3"),
    "Map, 64 columns": (
        "blobs --dimensions 64",
        100_000,
        "som --ignore label --map 50x50 --epochs 3",
    ),
}


def run(*arguments: object) -> Result:
    fill_new_memory()
    summary = lodemill(*arguments)
    return Result(
        summary["read_seconds"] + summary["fit_seconds"], megabytes=summary["peak_memory_mb"]
    )


def cell(result: Result) -> str:
    return f"{result.seconds:.2f} s, {result.megabytes:.0f} MB"


def main() -> None:
    rows = []
    for name, (generator, size, command) in JOBS.items():
        results = [
            run(*command.split(), generate("growth.csv", *generator.split(), "--rows", count))
            for count in (size, 10 * size)
        ]
        rows.append([name, f"{size:,}", *map(cell, results)])
    print_table(["", "Rows", "Those", "Ten times as many"], rows)

    path = generate("growth.csv", "agrawal", "--rows", 8_000_000, "--attributes", 10)
    free, limited = take_turns(
        {
            "free": partial(run, "tree", path, "--model", WORK / "free.json"),
            "limited": partial(
                run, "tree", path, "--model", WORK / "limited.json", "--memory-limit", "256M"
            ),
        },
        1,
    ).values()
    path.unlink()
    same = (WORK / "free.json").read_bytes() == (WORK / "limited.json").read_bytes()
    print_table(["Tree, 8M x 10", "Under 256M", "Same model"], [[cell(free), cell(limited), same]])


if __name__ == "__main__":
    main()
