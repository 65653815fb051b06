"""PyTorch Geometric. DiffPool's first convolutions are sparse, where its example has dense ones."""

import itertools
from typing import Any

import torch
from torch.nn import BatchNorm1d, ModuleList, functional
from torch_geometric import nn, utils
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites import whole_graphs as suite
from benchmarks.suites.whole_graphs import DEPTH, UNITS, networks


class _GIN(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width] + [UNITS] * (DEPTH - 1)
        self.convs = ModuleList(nn.GINConv(networks.gin_mlp(inputs)) for inputs in widths)
        self.head = networks.head(width + DEPTH * UNITS)

    def forward(self, x: torch.Tensor, edges: torch.Tensor, batch: Any, count: int) -> tuple:
        rows = [nn.global_add_pool(x, batch, count)]
        for conv in self.convs:
            x = conv(x, edges)
            rows.append(nn.global_add_pool(x, batch, count))
        return self.head(torch.cat(rows, 1)), 0


class _Sage(torch.nn.Module):
    """Ends in scores if it is given their number."""

    def __init__(self, width: int, dense: bool, scores: int | None = None) -> None:
        super().__init__()
        widths = [width, *[UNITS] * (suite.DIFFPOOL_DEPTH - 1), scores or UNITS]
        kind = nn.DenseSAGEConv if dense else nn.SAGEConv
        self.convs = ModuleList(kind(*shape) for shape in itertools.pairwise(widths))
        self.norms = ModuleList(BatchNorm1d(UNITS) for _ in widths[1 + bool(scores) :])

    def forward(self, x: torch.Tensor, graph: torch.Tensor) -> torch.Tensor:
        for conv, norm in itertools.zip_longest(self.convs, self.norms):
            x = conv(x, graph)
            x = norm(x.flatten(0, -2)).view_as(x).relu() if norm else x
        return x


class _DiffPool(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        levels = [(UNITS if level else width, level > 0) for level in range(len(suite.CLUSTERS))]
        self.embed = ModuleList(_Sage(*level) for level in levels)
        self.assign = ModuleList(
            _Sage(*at, k) for at, k in zip(levels, suite.CLUSTERS, strict=True)
        )
        self.last = _Sage(UNITS, True)
        self.head = networks.head((len(levels) + 1) * UNITS)

    def forward(self, x: torch.Tensor, graph: torch.Tensor, batch: Any, count: int) -> tuple:
        rows: list[torch.Tensor] = []
        losses = 0
        for embed, assign in zip(self.embed, self.assign, strict=True):
            z = embed(x, graph)
            s = assign(x, graph)
            mask = None
            if not rows:
                (z, mask), (s, _) = (
                    utils.to_dense_batch(t, batch, batch_size=count) for t in (z, s)
                )
                graph = utils.to_dense_adj(graph, batch, batch_size=count)
            x, graph, link, entropy = nn.dense_diff_pool(z, graph, s, mask)
            losses += 0.01 * (link + entropy)
            rows.append(x.mean(1))
        return self.head(torch.cat([*rows, self.last(x, graph).mean(1)], 1)), losses


class _SAGPool(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = ModuleList(nn.GCNConv(w, UNITS) for w in [width] + [UNITS] * (DEPTH - 1))
        self.pools = ModuleList(nn.SAGPooling(UNITS, suite.RATIO, nn.GCNConv) for _ in self.convs)
        self.head = networks.head(2 * UNITS)

    def forward(self, x: torch.Tensor, edges: torch.Tensor, batch: Any, count: int) -> tuple:
        total = 0
        for conv, pool in zip(self.convs, self.pools, strict=True):
            x, edges, _, batch, *_ = pool(conv(x, edges).relu(), edges, batch=batch)
            rows = [read(x, batch, count) for read in (nn.global_mean_pool, nn.global_max_pool)]
            total += torch.cat(rows, 1)
        return self.head(total), 0


def _graphs(arrays: Arrays) -> list[Data]:
    return [
        Data(torch.tensor(x), torch.tensor(edges), y=torch.tensor([label]))
        for x, edges, label in suite.each_graph(arrays)
    ]


def epoch(arrays: Arrays, mode: str, model: str) -> Work:
    network: Any = {"gin": _GIN, "diffpool": _DiffPool, "sagpool": _SAGPool}[model](
        arrays["x"].shape[1]
    )
    if mode == "compiled":
        network.compile(dynamic=True)

    def loss(batch: Batch) -> torch.Tensor:
        logits, extra = network(batch.x, batch.edge_index, batch.batch, batch.num_graphs)
        return functional.cross_entropy(logits, batch.y) + extra

    loader = DataLoader(_graphs(arrays), suite.BATCH_SIZE, shuffle=True)
    return networks.epochs(network, loader, loss)


def served(arrays: Arrays, mode: str, count: int) -> Work:
    """The model in this process, on a batch that is collated already."""
    network = _GIN(arrays["x"].shape[1]).eval()
    batch = Batch.from_data_list(_graphs(arrays)[:count])
    if mode == "compiled":
        network.compile(dynamic=True)
    inputs = batch.x, batch.edge_index, batch.batch if count > 1 else None, count

    @torch.inference_mode()
    def predict() -> Any:
        return network(*inputs)[0].softmax(1).numpy()

    return looped(predict)
