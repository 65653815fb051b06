"""DGL's fused neighbour sampler, in the training process or in one of its own."""

from collections.abc import Iterator
from typing import Any

import dgl
import torch
from torch.nn import functional

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.sampling import BATCH, EPOCH_SEEDS, FANOUTS, UNITS
from benchmarks.torch_tools import adam


def _batches(arrays: Arrays, mode: str) -> Iterator[Any]:
    graph = dgl.graph((arrays["source"], arrays["target"]), num_nodes=len(arrays["x"])).formats(
        "csc"
    )
    x = torch.from_numpy(arrays["x"])
    labels = torch.from_numpy(arrays["labels"])
    sampler = dgl.dataloading.NeighborSampler(list(reversed(FANOUTS)))
    seeds = torch.from_numpy(arrays["train"][:EPOCH_SEEDS])
    workers = {"num_workers": 1, "persistent_workers": True} if mode == "workers" else {}
    loader = dgl.dataloading.DataLoader(
        graph, seeds, sampler, batch_size=BATCH, shuffle=True, **workers
    )
    while True:
        for inputs, outputs, blocks in loader:
            yield blocks, x.index_select(0, inputs), labels[outputs]


def sample(arrays: Arrays, mode: str) -> Work:
    return looped(_batches(arrays, mode).__next__)


def epoch(arrays: Arrays, mode: str) -> Work:
    first = dgl.nn.SAGEConv(arrays["x"].shape[1], UNITS, "mean")
    second = dgl.nn.SAGEConv(UNITS, int(arrays["labels"].max()) + 1, "mean")
    optimizer = adam(torch.nn.ModuleList([first, second]), weight_decay=5e-4)
    batches = _batches(arrays, mode)

    def run() -> None:
        for _ in range(EPOCH_SEEDS // BATCH):
            blocks, x, labels = next(batches)
            hidden = functional.dropout(first(blocks[0], x).relu(), 0.5)
            optimizer.zero_grad()
            functional.cross_entropy(second(blocks[1], hidden), labels).backward()
            optimizer.step()

    return looped(run)
