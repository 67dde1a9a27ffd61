"""A network of 784-256-10 on Fashion-MNIST, beside PyTorch."""

from functools import partial

import numpy
import torch

import fashion
from harness import WORK, Result, lodemill, print_ratios, print_results, take_turns
from torch_training import Tensors, torch_epochs


def fashion_tensors() -> list[Tensors]:
    parts = [
        [numpy.frombuffer(part, numpy.uint8) for part in fashion.read(name)]
        for name in ("train", "t10k")
    ]
    xs = [torch.tensor(images).float().view(-1, fashion.PIXELS) for images, _ in parts]
    return [
        ((x - xs[0].mean(0)) / xs[0].std(0), torch.tensor(part[1]).long())
        for x, part in zip(xs, parts, strict=True)
    ]


def torch_fashion(data: list[Tensors], threads: int, fused: bool) -> Result:
    torch.set_num_threads(threads)
    network = torch.nn.Sequential(
        torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
    )
    optimizer = torch.optim.Adam(network.parameters(), 0.001, fused=fused or None)
    result = torch_epochs(network, optimizer, torch.nn.CrossEntropyLoss(), data[0], 128, 10)
    result.accuracy = float((network(data[1][0]).argmax(1) == data[1][1]).float().mean())
    return result


def main() -> None:
    data = fashion_tensors()
    train, test = (fashion.write_csv(part, WORK) for part in ("train", "t10k"))

    def ours(threads: int) -> Result:
        options = f"--hidden 256 --epochs 10 --rate 0.001 --threads {threads}"
        summary = lodemill("bp", train, "--test", test, *options.split())
        return Result(
            summary["epoch_seconds"] / 10, summary["test_accuracy"], summary["peak_memory_mb"]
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
        3,
    )
    print_results(f"An epoch; PyTorch {torch.__version__.split('+')[0]}", results)
    one, peer, _, two, peer_two, fused = (r.seconds for r in results.values())
    print_ratios(
        {
            "PyTorch / lodemill, 1 core": peer / one,
            "PyTorch / lodemill, 2 cores": peer_two / two,
            "PyTorch with fused Adam / lodemill, 2 cores": fused / two,
            "1 thread / 2 threads": one / two,
        }
    )


if __name__ == "__main__":
    main()
