"""PyTorch Geometric, without pyg-lib, which is not on PyPI."""

import torch
from torch_geometric import nn, utils

from benchmarks.row import Arrays, Work
from benchmarks.suites import heterogeneous as suite
from benchmarks.suites.heterogeneous import torch_harness as harness


class _CachedNorm(nn.FastRGCNConv):
    """FastRGCNConv counts each relation's edges anew in each pass, which takes most of its time."""

    shares: torch.Tensor

    def aggregate(self, inputs: torch.Tensor, index: torch.Tensor, dim_size: int) -> torch.Tensor:
        return utils.scatter(inputs * self.shares, index, dim_size=dim_size)


def entities(arrays: Arrays, mode: str) -> Work:
    edges = harness.both_ways(arrays)
    relations = 2 * int(arrays["relations"])
    graph = (edges[[0, 2]], edges[1])
    layer = {"cached": _CachedNorm, "loop": nn.RGCNConv}[mode]
    first = layer(int(arrays["entities"]), suite.AIFB_UNITS, relations)
    last = layer(suite.AIFB_UNITS, 4, relations)
    first.shares = last.shares = harness.shares(harness.pair_numbers(edges))
    return harness.classifying(
        arrays, [first, last], lambda: last(first(None, *graph).relu(), *graph)
    )


def completion(arrays: Arrays, mode: str) -> Work:
    # FastRGCNConv would make a matrix for each edge: 2.8 GB.
    edges = harness.both_ways(arrays)
    ends = edges[[0, 2]]
    relation = edges[1]
    conv = nn.RGCNConv(suite.WN18RR_UNITS, suite.WN18RR_UNITS, 2 * int(arrays["relations"]))
    return harness.completing(arrays, conv, lambda x, kept: conv(x, ends[:, kept], relation[kept]))


def han(arrays: Arrays, mode: str) -> Work:
    names = ("author_metapath", "subject_metapath")
    edges = {("paper", name, "paper"): torch.from_numpy(arrays[name]) for name in names}
    schema = (["paper"], list(edges))
    width = arrays["x"].shape[1]
    conv = nn.HANConv(width, suite.HAN_UNITS, schema, suite.HEADS, dropout=suite.HAN_DROPOUT)
    return harness.classifying_papers(arrays, conv, lambda x: conv({"paper": x}, edges)["paper"])
