"""PyTorch Geometric."""

import numpy as np
import torch
from torch.nn import functional
from torch_geometric import nn
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from benchmarks.row import Arrays, Work
from benchmarks.suites.edge_features import EDGE_WIDTH, HEADS
from benchmarks.suites.whole_graphs import BATCH_SIZE, DEPTH, UNITS, each_graph, networks


def _layer(conv: str, degrees: torch.Tensor) -> torch.nn.Module:
    if conv == "transformer":
        return nn.TransformerConv(UNITS, UNITS // HEADS, HEADS, beta=True, edge_dim=EDGE_WIDTH)
    if conv == "gat":
        return nn.GATConv(UNITS, UNITS // HEADS, HEADS, edge_dim=EDGE_WIDTH)
    if conv == "pna":
        scalers = ["identity", "amplification", "attenuation"]
        return nn.PNAConv(UNITS, UNITS, ["mean", "min", "max", "std"], scalers, degrees, EDGE_WIDTH)
    gated = nn.ResGatedGraphConv(UNITS, UNITS, edge_dim=EDGE_WIDTH)
    return nn.GPSConv(UNITS, gated, HEADS) if conv == "gps" else gated


class _Network(torch.nn.Module):
    def __init__(self, arrays: Arrays, conv: str) -> None:
        super().__init__()
        degrees = torch.tensor(np.bincount(np.bincount(arrays["target"])))
        self.first = torch.nn.Linear(arrays["x"].shape[1], UNITS)
        self.convs = torch.nn.ModuleList(_layer(conv, degrees) for _ in range(DEPTH))
        self.head = networks.head(UNITS)

    def forward(self, batch: Batch) -> torch.Tensor:
        x = self.first(batch.x).relu()
        for conv in self.convs:
            graphs = {"batch": batch.batch} if isinstance(conv, nn.GPSConv) else {}
            x = conv(x, batch.edge_index, edge_attr=batch.edge_attr, **graphs).relu()
        return self.head(nn.global_add_pool(x, batch.batch, batch.num_graphs))


def epoch(arrays: Arrays, mode: str, conv: str) -> Work:
    network = _Network(arrays, conv)
    cuts = arrays["target"].searchsorted(arrays["sizes"].cumsum()[:-1])
    pairs = zip(each_graph(arrays), np.split(arrays["edge_features"], cuts), strict=True)
    graphs = [
        Data(torch.tensor(x), torch.tensor(edges), torch.tensor(bonds), torch.tensor([label]))
        for (x, edges, label), bonds in pairs
    ]
    loader = DataLoader(graphs, BATCH_SIZE, shuffle=True)
    return networks.epochs(network, loader, lambda b: functional.cross_entropy(network(b), b.y))
