"""DGL's transforms. Its eigenvectors are to a tolerance of 0.01, which cannot be set."""

from collections.abc import Callable

import dgl
import torch
from torch.nn import functional

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.transforms import MAX_DEGREE, VECTORS, WALK_STEPS, parts


def _two_hop(graph: dgl.DGLGraph) -> dgl.DGLGraph:
    reached = dgl.add_edges(dgl.khop_graph(graph, 2), *graph.edges())
    return dgl.remove_self_loop(dgl.to_simple(reached, return_counts=None))


def _appending(columns: Callable[[dgl.DGLGraph], torch.Tensor]) -> Callable[..., torch.Tensor]:
    return lambda graph: torch.cat([graph.ndata["x"], columns(graph)], 1)


_STEPS: dict[str, Callable[[dgl.DGLGraph], object]] = {
    "undirected": lambda graph: dgl.to_bidirected(graph, copy_ndata=True),
    "two_hop": _two_hop,
    "degree": _appending(lambda g: functional.one_hot(g.in_degrees(), MAX_DEGREE + 1).float()),
    "random_walk": _appending(lambda graph: dgl.random_walk_pe(graph, WALK_STEPS)),
    "laplacian": _appending(lambda graph: dgl.lap_pe(graph, VECTORS, padding=True)),
}


def prepared(arrays: Arrays, mode: str, step: str) -> Callable[[], object]:
    graphs = []
    for x, edges in parts(arrays, mode):
        graphs.append(dgl.graph(tuple(torch.tensor(edges)), num_nodes=len(x)))
        graphs[-1].ndata["x"] = torch.tensor(x)
    return lambda: [_STEPS[step](graph) for graph in graphs]


def transform(arrays: Arrays, mode: str, step: str) -> Work:
    return looped(prepared(arrays, mode, step))
