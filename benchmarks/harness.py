"""What the benchmarks share: running the program, taking turns, and printing tables."""

import contextlib
import ctypes
import json
import mmap
import os
import pathlib
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

BUILD = pathlib.Path(__file__).resolve().parents[1] / "build"
WORK = BUILD / "benchmark-data"
CORES = len(os.sched_getaffinity(0))
Key = TypeVar("Key")


@dataclass
class Result:
    seconds: float
    accuracy: float = 0
    megabytes: float = 0
    spread: float = 0  # Half the range of the rounds' seconds, as a share of their median.

    def time(self) -> str:
        return figure(self.seconds) + (f" ±{self.spread:.0%}" if self.spread else "")


def figure(value: float) -> str:
    """With about three digits."""
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:#.3g}"


PROGRAM = str(BUILD / "bin" / "lodemill")
OVER_TCP = [
    "--mca",
    "pml",
    "ob1",
    "--mca",
    "btl",
    "tcp,self",
    "--mca",
    "osc",
    "^sm",
    "--mca",
    "btl_tcp_if_include",
    "lo",
]


def command(
    *arguments: object, ranks: int = 1, link: str = "", mpi: Sequence[str] = ()
) -> list[str]:
    """`link` is the name of a `capped_link`, for the ranks to talk over. `mpi` goes to mpirun."""
    launcher = ["mpirun", "-n", str(ranks), "--bind-to", "none", "--oversubscribe", *mpi]
    if link:
        launcher = ["ip", "netns", "exec", link, *launcher, *OVER_TCP]
        launcher += ["--mca", "oob_tcp_if_include", "lo"]
    return [*(launcher if ranks > 1 else []), PROGRAM, *map(str, arguments)]


def lodemill(*arguments: object, ranks: int = 1, link: str = "", mpi: Sequence[str] = ()) -> Any:
    """The JSON summary of one run of the program."""
    return json.loads(
        subprocess.check_output(command(*arguments, "--json", ranks=ranks, link=link, mpi=mpi))
    )


@contextlib.contextmanager
def capped_link(rate: str) -> Iterator[str]:
    """A network namespace whose loopback carries `rate`, such as 1gbit. It needs root."""
    name = f"lodemill-{os.getpid()}-{rate}"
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
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *map(str, call)], capture_output=True, check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode != status:
        raise RuntimeError(done.stderr.decode())
    return Result(seconds, megabytes=int(done.stderr.split()[-1]) * 1024 / 1e6)


def measure(call: Callable[[], object]) -> Result:
    """The time of a call in this process, and how far it made the process grow."""

    def status(field: str) -> float:
        text = pathlib.Path("/proc/self/status").read_text()
        return int(re.findall(field + r":\s*(\d+)", text)[0]) * 1024 / 1e6

    ctypes.CDLL(None).malloc_trim(0)
    pathlib.Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = status("VmRSS"), time.perf_counter()
    call()
    return Result(time.perf_counter() - start, megabytes=status("VmHWM") - before)


def public_data() -> pathlib.Path:
    if "LODEMILL_DATA" not in os.environ:
        sys.exit(
            "Set LODEMILL_DATA to the folder of public data that docs/architecture.md describes."
        )
    return pathlib.Path(os.environ["LODEMILL_DATA"])


def generate(name: str, *arguments: object) -> pathlib.Path:
    WORK.mkdir(exist_ok=True)
    subprocess.check_call(command("generate", *arguments, "--output", WORK / name))
    return WORK / name


def fill_new_memory(size: int = 2 << 30) -> None:
    """Touches memory, and frees it.

    A virtual machine's host takes back pages that lie free, and is slow to return them. Calling
    this before a run keeps that wait out of its time.
    """
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for place in range(0, size, mmap.PAGESIZE):
            memory[place] = 1


def take_turns(contenders: Mapping[Key, Callable[[], Result]], rounds: int) -> dict[Key, Result]:
    """Each contender's run of median time. They take turns, so that a drift hits all alike."""
    runs: dict[Key, list[Result]] = {key: [] for key in contenders}
    for number in range(1, rounds + 1):
        print(f"round {number} of {rounds}", file=sys.stderr)
        for key, run in contenders.items():
            fill_new_memory()
            runs[key].append(run())
    results = {}
    for key, each in runs.items():
        each.sort(key=lambda result: result.seconds)
        median = each[rounds // 2]
        results[key] = replace(
            median, spread=(each[-1].seconds - each[0].seconds) / 2 / median.seconds
        )
    return results


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def print_results(title: str, results: Mapping[str, Result], quality: str = "Accuracy") -> None:
    """One row a contender. An accuracy is shown as a percentage, and any other quality as it is."""
    form = ".2%" if quality == "Accuracy" else ".5g"
    print_table(
        [title, "Seconds", quality, "Peak, MB"],
        (
            [
                name,
                r.time(),
                format(r.accuracy, form) if r.accuracy else "",
                round(r.megabytes) or "",
            ]
            for name, r in results.items()
        ),
    )


def print_ratios(ratios: Mapping[str, float]) -> None:
    print_table(["Ratio", "Measured"], ([name, figure(value)] for name, value in ratios.items()))
