"""What the PyG and DGL contenders share."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import nn

from benchmarks.row import Work, looped
from benchmarks.suites.whole_graphs import UNITS
from benchmarks.torch_tools import adam


def gin_mlp(inputs: int) -> nn.Module:
    """With the norm and ReLU that follow the convolution."""
    return nn.Sequential(
        *(nn.Linear(inputs, UNITS, bias=False), nn.BatchNorm1d(UNITS), nn.ReLU(inplace=True)),
        *(nn.Linear(UNITS, UNITS, bias=False), nn.BatchNorm1d(UNITS), nn.ReLU(inplace=True)),
    )


def head(inputs: int) -> nn.Module:
    """From a readout to two logits."""
    return nn.Sequential(nn.Linear(inputs, UNITS), nn.ReLU(), nn.Linear(UNITS, 2))


def epochs(network: nn.Module, loader: Iterable[Any], loss: Callable[[Any], torch.Tensor]) -> Work:
    """Training on each of the loader's batches."""
    optimizer = adam(network)

    def epoch() -> None:
        for batch in loader:
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()

    return looped(epoch)
