"""Back-propagation beside PyTorch and FANN, and the planner beside the shapes that it chooses from."""

import argparse
import os
import pathlib
import subprocess
import time
from functools import partial
from typing import Any

import numpy
import torch

import fashion
from harness import (
    BUILD,
    WORK,
    Result,
    capped_link,
    generate,
    lodemill,
    print_goals,
    print_table,
    take_turns,
)

Tensors = tuple[torch.Tensor, torch.Tensor]
NETTALK_WEIGHTS = 204 * 80 + 81 * 26
FASHION_WEIGHTS = 785 * 256 + 257 * 10


def torch_epochs(
    network: Any, optimizer: Any, loss: Any, data: Tensors, batch: int, epochs: int
) -> float:
    """The seconds of an epoch, with a rate that falls to zero, and no DataLoader to slow it."""
    x, y = data
    steps = epochs * -(-len(x) // batch)
    rate, done = optimizer.param_groups[0]["lr"], 0
    start = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            optimizer.param_groups[0]["lr"] = rate * (1 - done / steps)
            optimizer.zero_grad()
            loss(network(x[rows]), y[rows]).backward()
            optimizer.step()
            done += 1
    return (time.perf_counter() - start) / epochs


def nettalk_tensors(folder: pathlib.Path) -> Tensors:
    def table(name: str) -> dict[str, list[float]]:
        lines = (folder / f"nettalk_{name}_features.tsv").read_text().splitlines()[1:]
        return {line[0]: [float(cell) for cell in line.split()[1:]] for line in lines}

    phonemes, stresses = table("phoneme"), table("stress")
    windows, targets = [], []
    for line in (folder / "nettalk.data").read_text().splitlines():
        word, sounds, stress, *_ = line.split("\t") + ["", ""]
        if len(word) == len(sounds) == len(stress):
            codes = [26] * 3 + [ord(letter) - ord("a") for letter in word] + [26] * 3
            windows += [codes[i:][:7] for i in range(len(word))]
            targets += [phonemes[a] + stresses[b] for a, b in zip(sounds, stress)]
    x = torch.nn.functional.one_hot(torch.tensor(windows), 29).flatten(1).float()
    return x, torch.tensor(targets)


def torch_nettalk(data: Tensors, threads: int) -> Result:
    torch.set_num_threads(threads)
    network = torch.nn.Sequential(
        torch.nn.Linear(203, 80), torch.nn.Sigmoid(), torch.nn.Linear(80, 26), torch.nn.Sigmoid()
    )
    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    return Result(torch_epochs(network, optimizer, torch.nn.MSELoss(), data, 256, 3))


def native_nettalk(folder: pathlib.Path, mode: str, batch: int, threads: int) -> Result:
    call = [BUILD / "bin" / "bench-nettalk", folder, mode, batch, threads]
    return Result(float(subprocess.check_output(list(map(str, call)))))


def nettalk(folder: pathlib.Path, rounds: int) -> None:
    data = nettalk_tensors(folder)
    native = partial(native_nettalk, folder)
    results = take_turns(
        {
            "online, sparse": partial(native, "sparse", 1, 1),
            "online, dense": partial(native, "dense", 1, 1),
            "online, FANN": partial(native, "fann", 1, 1),
            "batch 256, sparse": partial(native, "sparse", 256, 1),
            "batch 256, dense": partial(native, "dense", 256, 1),
            "batch 256, PyTorch": partial(torch_nettalk, data, 1),
            "batch 256, sparse, 2 threads": partial(native, "sparse", 256, 2),
            "batch 256, dense, 2 threads": partial(native, "dense", 256, 2),
            "batch 256, PyTorch, 2 threads": partial(torch_nettalk, data, 2),
            "batch 32, sparse": partial(native, "sparse", 32, 1),
            "batch 32, sparse, 2 threads": partial(native, "sparse", 32, 2),
        },
        rounds,
    )
    rates = {name: NETTALK_WEIGHTS * len(data[0]) / r.seconds / 1e6 for name, r in results.items()}
    print_table(["NETtalk", "MCUPS"], ([name, round(rate)] for name, rate in rates.items()))
    online, _, fann, sparse, dense, peer, sparse_two, dense_two, peer_two, small, small_two = (
        rates.values()
    )
    print_goals(
        [
            ("online, sparse / FANN", online / fann, 8),
            ("batch 256, sparse / PyTorch", sparse / peer, 4),
            ("the same on 2 threads", sparse_two / peer_two, 4),
            (
                "2 threads / 1, at least",
                min(sparse_two / sparse, dense_two / dense, small_two / small),
                0.97,
            ),
        ]
    )


def fashion_tensors() -> list[Tensors]:
    parts = [
        [numpy.frombuffer(part, numpy.uint8) for part in fashion.read(name)]
        for name in ("train", "t10k")
    ]
    xs = [torch.tensor(images).float().view(-1, fashion.PIXELS) for images, _ in parts]
    return [
        ((x - xs[0].mean(0)) / xs[0].std(0), torch.tensor(part[1]).long())
        for x, part in zip(xs, parts)
    ]


def torch_fashion(data: list[Tensors], threads: int, fused: bool) -> Result:
    torch.set_num_threads(threads)
    network = torch.nn.Sequential(
        torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
    )
    optimizer = torch.optim.Adam(network.parameters(), 0.001, fused=fused or None)
    seconds = torch_epochs(network, optimizer, torch.nn.CrossEntropyLoss(), data[0], 128, 10)
    return Result(seconds, float((network(data[1][0]).argmax(1) == data[1][1]).float().mean()))


def our_epochs(*arguments: object, ranks: int = 1, link: str = "") -> Result:
    summary = lodemill("bp", *arguments, ranks=ranks, link=link)
    return Result(summary["epoch_seconds"] / summary["epochs"], summary.get("test_accuracy", 0))


def images(train: pathlib.Path, rounds: int) -> None:
    data = fashion_tensors()
    test = fashion.write_csv("t10k", WORK)
    ours = partial(
        our_epochs,
        train,
        "--test",
        test,
        "--hidden",
        256,
        "--epochs",
        10,
        "--rate",
        0.001,
        "--threads",
    )
    results = take_turns(
        {
            "lodemill, 1 thread": partial(ours, 1),
            "PyTorch, 1 thread": partial(torch_fashion, data, 1, False),
            "PyTorch with fused Adam, 1 thread": partial(torch_fashion, data, 1, True),
            "lodemill, 2 threads": partial(ours, 2),
            "PyTorch, 2 threads": partial(torch_fashion, data, 2, False),
            "PyTorch with fused Adam, 2 threads": partial(torch_fashion, data, 2, True),
        },
        rounds,
    )
    print_table(
        ["784-256-10", "Seconds an epoch", "MCUPS", "Accuracy"],
        (
            [
                name,
                f"{r.seconds:.3f}",
                round(FASHION_WEIGHTS * 0.06 / r.seconds),
                f"{r.accuracy:.2%}",
            ]
            for name, r in results.items()
        ),
    )
    one, peer, _, two, peer_two, _ = (r.seconds for r in results.values())
    print_goals(
        [
            ("PyTorch / lodemill", peer / one, 1.8),
            ("the same on 2 threads", peer_two / two, 1.8),
            ("1 thread / 2", one / two, 1.5),
        ]
    )


def planner(train: pathlib.Path, rounds: int, link: str) -> None:
    loans = generate("loans.csv", "agrawal", "--rows", 50_000)
    jobs = {
        "784-256-10, batch 128": [train, "--hidden", 256, "--epochs", 1],
        "784-256-10, full batch": [train, "--hidden", 256, "--epochs", 2, "--batch", "full"],
        "two layers of 64, batch 32": [loans, "--hidden", "64,64", "--epochs", 3, "--batch", 32],
        "two layers of 64, batch 1024": [
            loans,
            "--hidden",
            "64,64",
            "--epochs",
            10,
            "--batch",
            1024,
        ],
        "two layers of 512, batch 256": [
            loans,
            "--hidden",
            "512,512",
            "--epochs",
            1,
            "--batch",
            256,
        ],
    }
    rows = []
    for name, job in jobs.items():
        call = [*job, "--threads", 1]
        chosen = lodemill("bp", *call, "--measure-machine", ranks=2, link=link)
        predicted = {plan["shape"]: plan["seconds"] for plan in chosen["plans"]}
        runs = {
            shape: partial(our_epochs, *call, "--shape", shape, ranks=2, link=link)
            for shape in ("2x1", "1x2")
        }
        seconds = {shape: r.seconds for shape, r in take_turns(runs, rounds).items()}
        excess = seconds[chosen["shape"]] / min(seconds.values()) - 1
        times = [f"{seconds[shape]:.3f} ({predicted[shape]:.3f})" for shape in runs]
        rows.append([name, *times, chosen["shape"], f"{excess:.0%}"])
    print_table(
        [
            "1 Gbit" if link else "Shared memory",
            "2x1, s (predicted)",
            "1x2",
            "Chosen",
            "Over the best",
        ],
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["nettalk", "fashion", "planner"])
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    if options.only in (None, "nettalk"):
        if "LODEMILL_DATA" not in os.environ:
            parser.error("set LODEMILL_DATA to the folder with nettalk.data and its two tables")
        nettalk(pathlib.Path(os.environ["LODEMILL_DATA"]), options.rounds)
    if options.only in (None, "fashion"):
        images(fashion.write_csv("train", WORK), options.rounds)
    if options.only in (None, "planner"):
        train = fashion.write_csv("train", WORK)
        planner(train, options.rounds, "")
        with capped_link("1gbit") as link:
            planner(train, options.rounds, link)


if __name__ == "__main__":
    main()
