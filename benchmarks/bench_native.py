"""What -march=native is worth."""

import subprocess

from harness import BUILD, figure, print_table


def seconds(build: str) -> dict[str, float]:
    runs = [
        subprocess.check_output([BUILD / "bin" / f"bench-{build}"], text=True) for _ in range(3)
    ]
    lines = [line.split() for run in runs for line in run.splitlines()]
    return {
        name: sorted(float(time) for each, time in lines if each == name)[1] for name, _ in lines
    }


def main() -> None:
    native, portable = seconds("native"), seconds("portable")
    print_table(
        ["100,000 x 10, one thread", "With it, s", "Without", "Ratio"],
        (
            [name, figure(time), figure(portable[name]), figure(portable[name] / time)]
            for name, time in native.items()
        ),
    )


if __name__ == "__main__":
    main()
