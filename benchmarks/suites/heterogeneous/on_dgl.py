"""DGL. It has no HAN layer and no RGCN on one-hot ids, so those are built on its sparse ops."""

import dgl
import torch
from torch.nn import functional

from benchmarks.row import Arrays, Work
from benchmarks.suites import heterogeneous as suite
from benchmarks.suites.heterogeneous import torch_harness as harness


def entities(arrays: Arrays, mode: str) -> Work:
    source, relation, target, _ = edges = harness.both_ways(arrays)
    nodes = int(arrays["entities"])
    relations = 2 * int(arrays["relations"])
    graph = dgl.graph((source, target), num_nodes=nodes)
    shares = harness.shares(harness.pair_numbers(edges))
    by_relation, own = (torch.nn.Embedding(n, suite.AIFB_UNITS) for n in (relations * nodes, nodes))
    last = dgl.nn.RelGraphConv(suite.AIFB_UNITS, 4, relations)
    rows = relation * nodes + source

    def logits() -> torch.Tensor:
        x = dgl.ops.copy_e_sum(graph, by_relation(rows) * shares) + own.weight
        return last(graph, x.relu(), relation, shares, presorted=True)

    return harness.classifying(arrays, [by_relation, own, last], logits)


def completion(arrays: Arrays, mode: str) -> Work:
    source, relation, target, _ = edges = harness.both_ways(arrays)
    graph = dgl.graph((source, target), num_nodes=int(arrays["entities"]))
    pair = harness.pair_numbers(edges)
    units = suite.WN18RR_UNITS
    conv = dgl.nn.RelGraphConv(units, units, 2 * int(arrays["relations"]))

    def call(x: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
        shares = kept / torch.bincount(pair, kept.float()).clamp(min=1)[pair]
        return conv(graph, x, relation, shares[:, None], presorted=True)

    return harness.completing(arrays, conv, call)


class _Han(torch.nn.Module):
    def __init__(self, arrays: Arrays) -> None:
        super().__init__()
        (papers, width) = arrays["x"].shape
        units = suite.HAN_UNITS
        paths = (arrays["author_metapath"], arrays["subject_metapath"])
        self.graphs = [dgl.graph(tuple(p), num_nodes=papers, idtype=torch.int32) for p in paths]
        self.project = torch.nn.Linear(width, units)
        self.vectors = torch.nn.Parameter(torch.randn(2, 2, suite.HEADS, units // suite.HEADS) / 3)
        self.semantic = torch.nn.Sequential(
            torch.nn.Linear(units, units), torch.nn.Tanh(), torch.nn.Linear(units, 1, bias=False)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h = self.project(x).view(len(x), suite.HEADS, -1)
        views = []
        for graph, vectors in zip(self.graphs, self.vectors, strict=True):
            scores = dgl.ops.u_add_v(graph, *((h * v).sum(-1, keepdim=True) for v in vectors))
            alpha = dgl.ops.edge_softmax(graph, functional.leaky_relu(scores, 0.2))
            pooled = dgl.ops.u_mul_e_sum(graph, h, functional.dropout(alpha, suite.HAN_DROPOUT))
            views.append(functional.elu(pooled.flatten(1)))
        stacked = torch.stack(views)
        return (self.semantic(stacked).mean(1, keepdim=True).softmax(0) * stacked).sum(0)


def han(arrays: Arrays, mode: str) -> Work:
    conv = _Han(arrays)
    return harness.classifying_papers(arrays, conv, conv)
