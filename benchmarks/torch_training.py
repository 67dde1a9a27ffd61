"""A training loop for PyTorch."""

from typing import Any

import torch

from harness import Result, measure

Tensors = tuple[torch.Tensor, torch.Tensor]


def torch_epochs(
    network: Any, optimizer: Any, loss: Any, data: Tensors, batch: int, epochs: int
) -> Result:
    """An epoch, with a rate that falls to zero, and no DataLoader to slow it."""
    x, y = data
    steps = epochs * -(-len(x) // batch)
    rate = optimizer.param_groups[0]["lr"]

    def train() -> None:
        batches = (rows for _ in range(epochs) for rows in torch.randperm(len(x)).split(batch))
        for done, rows in enumerate(batches):
            optimizer.param_groups[0]["lr"] = rate * (1 - done / steps)
            optimizer.zero_grad()
            loss(network(x[rows]), y[rows]).backward()
            optimizer.step()

    result = measure(train)
    result.seconds /= epochs
    return result
