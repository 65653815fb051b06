"""The recipe gcn_cora in PyG or DGL, whichever the argument names, on the arrays in cora.npz."""

import copy
import dataclasses
import importlib
import sys

import numpy as np
import torch
from torch.nn import functional

from benchmarks.suites.nodes import RECIPE_EPOCHS, SMALL
from benchmarks.torch_tools import adam


def main(library: str) -> None:
    torch.manual_seed(0)
    arrays = dict(np.load("cora.npz"))
    shape = dataclasses.replace(SMALL, dropout=0.8)
    contender = importlib.import_module(f"benchmarks.suites.nodes.on_{library}")
    network = contender._build(arrays, "edges", "gcn", shape)
    optimizer = adam(network, weight_decay=5e-4)
    labels, train = (torch.from_numpy(arrays[name]) for name in ("labels", "train"))

    @torch.no_grad()
    def accuracy(part: str) -> float:
        rows = torch.from_numpy(arrays[part])
        return (network.eval()()[rows].argmax(1) == labels[rows]).float().mean().item()

    best = -1.0
    weights = {}
    for _ in range(RECIPE_EPOCHS):
        optimizer.zero_grad()
        functional.cross_entropy(network.train()()[train], labels[train]).backward()
        optimizer.step()
        if (score := accuracy("validation")) > best:
            best = score
            weights = copy.deepcopy(network.state_dict())
    network.load_state_dict(weights)
    torch.save(weights, "cora.pt")
    print(f"test: accuracy {accuracy('test'):.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
