"""PyTorch Geometric's transforms, and its `WLConv`."""

from collections.abc import Callable

import torch
from torch_geometric import nn, transforms
from torch_geometric.data import Data

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.transforms import MAX_DEGREE, VECTORS, WALK_STEPS, WL_ROUNDS, parts


def _wl_colors(graph: Data) -> torch.Tensor:
    colors = graph.x
    for _ in range(WL_ROUNDS):
        colors = nn.WLConv()(colors, graph.edge_index)
    return colors


_STEPS = {
    "undirected": transforms.ToUndirected(),
    "two_hop": transforms.TwoHop(),
    "degree": transforms.OneHotDegree(MAX_DEGREE, in_degree=True),
    "virtual_node": transforms.VirtualNode(),
    "random_walk": transforms.AddRandomWalkPE(WALK_STEPS, attr_name=None),
    "laplacian": transforms.AddLaplacianEigenvectorPE(VECTORS, attr_name=None, is_undirected=True),
    "wl_colors": _wl_colors,
}


def prepared(arrays: Arrays, mode: str, step: str) -> Callable[[], object]:
    graphs = [Data(torch.tensor(x), torch.tensor(edges)) for x, edges in parts(arrays, mode)]
    return lambda: [_STEPS[step](graph) for graph in graphs]


def transform(arrays: Arrays, mode: str, step: str) -> Work:
    return looped(prepared(arrays, mode, step))
