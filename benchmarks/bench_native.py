"""What a program's compiler flags do to the speed."""

import subprocess

from harness import BUILD, figure, print_table

BUILDS = {"native": "`-O2 -march=native`, s", "portable": "`-O2`", "debug": "`-O0`, compiled"}


def main() -> None:
    best: dict[str, dict[str, float]] = {}
    for build in [*BUILDS] * 5:
        text = subprocess.check_output([BUILD / "bin" / f"bench-{build}"], text=True)
        for name, seconds in map(str.split, text.splitlines()):
            times = best.setdefault(name, {})
            times[build] = min(float(seconds), times.get(build, float("inf")))
    rows = []
    for name, times in best.items():
        native, *others = times.values()
        rows.append([name, figure(native), *(f"{time / native:.2f} times" for time in others)])
    print_table(["200,000 x 10, one thread", *BUILDS.values()], rows)


if __name__ == "__main__":
    main()
