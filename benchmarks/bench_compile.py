"""The time that a program with one algorithm takes to compile."""

import json
import shlex
from functools import partial

from harness import BUILD, print_table, run_measured, take_turns


def main() -> None:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    (entry,) = (each for each in entries if each["file"].endswith("examples/tree.cpp"))
    words = shlex.split(entry["command"])
    call = [*words[: words.index("-o")], "-o", "/dev/null", "-c", entry["file"]]
    flags = ["-fsyntax-only", "-O0", "-O2"]
    results = take_turns({flag: partial(run_measured, [*call, flag]) for flag in flags}, 1)
    print_table(
        ["Flag", "Seconds", "Peak, MB"],
        ([f"`{flag}`", r.time(), round(r.megabytes)] for flag, r in results.items()),
    )


if __name__ == "__main__":
    main()
