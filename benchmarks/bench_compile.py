"""The time that a program with one algorithm takes to compile."""

import json
import shlex

from harness import BUILD, figure, fill_new_memory, print_table, run_measured

EXAMPLES = ["tree", "svm", "sgd", "cluster", "surrogate", "som"]
FLAGS = {
    "Compiled, `-O2`": "-O2 -DLODEMILL_COMPILED",
    "Header-only, `-O0`": "-O0",
    "Header-only, `-O2`": "-O2",
}


def users_compiler() -> list[str]:
    """The command of a program that links `lodemill::lodemill`, and has no flags of its own."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    (entry,) = (each for each in entries if "bench-portable" in each["command"])
    words = shlex.split(entry["command"])
    return [*words[: words.index("-o")], "-o", "/dev/null", "-c"]


def cell(example: str, flags: str) -> str:
    fill_new_memory()
    source = BUILD.parent / "examples" / f"{example}.cpp"
    result = run_measured([*users_compiler(), source, *flags.split()])
    return f"{figure(result.seconds)} s, {result.megabytes:.0f} MB"


def main() -> None:
    print_table(
        ["Example", *FLAGS],
        [[f"`{name}.cpp`", *(cell(name, flags) for flags in FLAGS.values())] for name in EXAMPLES],
    )


if __name__ == "__main__":
    main()
