"""What the benchmarks share: running the program, taking turns, and printing tables."""

import contextlib
import json
import os
import pathlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

BUILD = pathlib.Path(__file__).resolve().parents[1] / "build"
WORK = BUILD / "benchmark-data"
Key = TypeVar("Key")


@dataclass
class Result:
    seconds: float
    accuracy: float = 0
    megabytes: float = 0


PROGRAM = str(BUILD / "bin" / "lodemill")
OVER_TCP = "--mca pml ob1 --mca btl tcp,self --mca osc ^sm --mca btl_tcp_if_include lo".split()


def command(*arguments: object, ranks: int = 1, link: str = "") -> list[str]:
    """`link` is the name of a `capped_link`, for the ranks to talk over."""
    launcher = ["mpirun", "-n", str(ranks), "--bind-to", "none", "--oversubscribe"]
    if link:
        launcher = ["ip", "netns", "exec", link, *launcher, *OVER_TCP]
        launcher += ["--mca", "oob_tcp_if_include", "lo"]
    return [*(launcher if ranks > 1 else []), PROGRAM, *map(str, arguments)]


def lodemill(*arguments: object, ranks: int = 1, link: str = "") -> Any:
    """The JSON summary of one run of the program."""
    return json.loads(
        subprocess.check_output(command(*arguments, "--json", ranks=ranks, link=link))
    )


@contextlib.contextmanager
def capped_link(rate: str) -> Iterator[str]:
    """A network namespace whose loopback carries `rate`, such as 1gbit. It needs root."""
    name = f"lodemill-{os.getpid()}"
    subprocess.check_call(["ip", "netns", "add", name])
    try:
        subprocess.check_call(["ip", "-n", name, "link", "set", "lo", "up"])
        cap = f"qdisc replace dev lo root tbf rate {rate} burst 256kb latency 50ms"
        subprocess.check_call(["tc", "-n", name, *cap.split()])
        yield name
    finally:
        subprocess.check_call(["ip", "netns", "del", name])


def run_measured(call: Sequence[object], status: int = 0) -> Result:
    """The time and the peak memory of a whole process."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, call)], capture_output=True)
    seconds = time.perf_counter() - start
    if done.returncode != status:
        raise RuntimeError(done.stderr.decode())
    return Result(seconds, megabytes=int(done.stderr.split()[-1]) * 1024 / 1e6)


def generate(name: str, *arguments: object) -> pathlib.Path:
    WORK.mkdir(exist_ok=True)
    subprocess.check_call(command("generate", *arguments, "--output", WORK / name))
    return WORK / name


def take_turns(contenders: Mapping[Key, Callable[[], Result]], rounds: int) -> dict[Key, Result]:
    """Each contender's run of median time. They take turns, so that a drift hits all alike."""
    runs: dict[Key, list[Result]] = {key: [] for key in contenders}
    for number in range(1, rounds + 1):
        print(f"round {number} of {rounds}", file=sys.stderr)
        for key, run in contenders.items():
            runs[key].append(run())
    medians = {key: statistics.median_high(r.seconds for r in runs[key]) for key in runs}
    return {key: next(r for r in runs[key] if r.seconds == medians[key]) for key in runs}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def print_goals(goals: Iterable[tuple[str, float, float]]) -> None:
    """Each goal is a name, a measured figure, and the least that it should be."""
    print_table(
        ["Ratio", "Measured", "Goal", ""],
        (
            [name, f"{value:.2f}", least, "met" if value >= least else "MISSED"]
            for name, value, least in goals
        ),
    )
