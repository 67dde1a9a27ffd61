"""NETtalk's network beside PyTorch and FANN."""

import pathlib
import subprocess
from functools import partial

import torch

from harness import BUILD, Result, print_ratios, print_table, public_data, take_turns
from torch_training import Tensors, torch_epochs

WEIGHTS = 204 * 80 + 81 * 26


def nettalk_tensors(folder: pathlib.Path) -> Tensors:
    def table(name: str) -> dict[str, list[float]]:
        lines = (folder / f"nettalk_{name}_features.tsv").read_text().splitlines()[1:]
        return {line[0]: [float(cell) for cell in line.split()[1:]] for line in lines}

    phonemes, stresses = table("phoneme"), table("stress")
    windows, targets = [], []
    for line in (folder / "nettalk.data").read_text().splitlines():
        word, sounds, stress, *_ = [*line.split("\t"), "", ""]
        if len(word) == len(sounds) == len(stress):
            codes = [26] * 3 + [ord(letter) - ord("a") for letter in word] + [26] * 3
            windows += [codes[i:][:7] for i in range(len(word))]
            targets += [phonemes[a] + stresses[b] for a, b in zip(sounds, stress, strict=True)]
    x = torch.nn.functional.one_hot(torch.tensor(windows), 29).flatten(1).float()
    return x, torch.tensor(targets)


def torch_nettalk(data: Tensors, threads: int) -> Result:
    torch.set_num_threads(threads)
    network = torch.nn.Sequential(
        torch.nn.Linear(203, 80), torch.nn.Sigmoid(), torch.nn.Linear(80, 26), torch.nn.Sigmoid()
    )
    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    return torch_epochs(network, optimizer, torch.nn.MSELoss(), data, 256, 3)


def native_nettalk(folder: pathlib.Path, mode: str, batch: int, threads: int) -> Result:
    call = [BUILD / "bin" / "bench-nettalk", folder, mode, batch, threads]
    return Result(float(subprocess.check_output(list(map(str, call)))))


def main() -> None:
    folder = public_data()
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
        3,
    )
    rates = {name: WEIGHTS * len(data[0]) / r.seconds / 1e6 for name, r in results.items()}
    print_table(
        ["", "Seconds an epoch", "MCUPS"],
        ([name, results[name].time(), round(rate)] for name, rate in rates.items()),
    )
    online, _, fann, sparse, dense, peer, sparse_two, dense_two, peer_two, small, small_two = (
        rates.values()
    )
    print_ratios(
        {
            "FANN / lodemill, online": online / fann,
            "PyTorch / lodemill, sparse": sparse / peer,
            "The same on 2 threads": sparse_two / peer_two,
            "1 thread / 2, at least": min(
                sparse_two / sparse, dense_two / dense, small_two / small
            ),
        }
    )


if __name__ == "__main__":
    main()
