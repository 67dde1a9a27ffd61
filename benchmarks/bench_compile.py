"""The time that a program with one algorithm takes to compile."""

import json
import shlex

from harness import BUILD, figure, fill_new_memory, print_table, run_measured

EXAMPLES = ["tree", "svm", "sgd", "cluster", "surrogate", "som"]
FLAGS = ["-O0", "-O2"]


def users_compiler() -> list[str]:
    """The command of a program that links `lodemill::lodemill`, and has no flags of its own."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    (entry,) = (each for each in entries if "bench-portable" in each["command"])
    words = shlex.split(entry["command"])
    return [*words[: words.index("-o")], "-o", "/dev/null", "-c"]


def cell(example: str, flag: str) -> str:
    fill_new_memory()
    result = run_measured([*users_compiler(), BUILD.parent / "examples" / f"{example}.cpp", flag])
    return f"{figure(result.seconds)} s, {result.megabytes:.0f} MB"


def main() -> None:
    print_table(
        ["Example", *(f"`{flag}`" for flag in FLAGS)],
        [[f"`{name}.cpp`", *(cell(name, flag) for flag in FLAGS)] for name in EXAMPLES],
    )


if __name__ == "__main__":
    main()
