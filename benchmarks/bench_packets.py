"""Work packets on two ranks, of which one shares its core with two busy loops."""

import contextlib
import json
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from harness import OVER_TCP, PROGRAM, Result, generate, print_table, take_turns


@dataclass
class Job:
    name: str
    arguments: Sequence[object]
    phases: Sequence[str]
    sizes: Sequence[int]


@contextlib.contextmanager
def slow_second_core() -> Iterator[None]:
    loops = [
        subprocess.Popen(["taskset", "-c", "1", "sh", "-c", "while :; do :; done"])
        for _ in range(2)
    ]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def run(job: Job, cores: Sequence[int], transport: Sequence[str], *more: object) -> Result:
    program = [PROGRAM, *map(str, [*job.arguments, *more]), "--threads", "1", "--json"]
    ranks = [
        word for core in cores for word in [":", "-n", "1", "taskset", "-c", str(core), *program]
    ]
    call = ["mpirun", "--bind-to", "none", *transport, *ranks[1:]]
    summary = json.loads(subprocess.check_output(call, stderr=subprocess.DEVNULL))
    return Result(sum(summary[phase] for phase in job.phases))


def sweep(job: Job) -> None:
    sizes: dict[str, list[object]] = {"default": []}
    sizes |= {str(size): ["--packet-size", size] for size in job.sizes}
    runs = {
        (name, tcp): partial(run, job, [0, 1], OVER_TCP if tcp else [], *more)
        for name, more in sizes.items()
        for tcp in (False, True)
    }
    runs |= {("alone", bool(core)): partial(run, job, [core], []) for core in (0, 1)}
    with slow_second_core():
        seconds = {key: result.seconds for key, result in take_turns(runs, 1).items()}
    fast, slow = seconds["alone", False], seconds["alone", True]
    ideal = 1 / (1 / fast + 1 / slow)
    print(
        f"{job.name}: {fast:.2f} s on the fast core and {slow:.2f} s on the slow, so ideally {ideal:.2f} s.\n"
    )
    print_table(
        ["Packet size", "Times the ideal, shared memory", "TCP"],
        ([name, *(f"{seconds[name, tcp] / ideal:.2f}" for tcp in (False, True))] for name in sizes),
    )


def main() -> None:
    points = generate("packets.csv", "blobs", "--rows", 200_000)
    phases = ["hat_seconds", "search_seconds", "evaluate_seconds"]
    sweep(
        Job(
            "Clustering",
            ["cluster", points, "--ignore", "label"],
            phases,
            [0, 64, 512, 8192, 65536],
        ),
    )
    rows = generate("packets.svm", "sparse", "--rows", 400_000)
    svm = ["svm", rows, "--subsamples", 60, "--subsample-size", 20_000, "--refine", "off"]
    sweep(Job("SVM", svm, ["average_seconds"], [0, 2, 5]))


if __name__ == "__main__":
    main()
