"""PyTorch Geometric, with each graph's normalisation prepared once."""

from collections.abc import Callable

import torch
from torch.nn import functional
from torch_geometric import nn, utils
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.links import (
    DROPOUT,
    HELD_OUT,
    ITEMS,
    LIGHTGCN_DEPTH,
    NEGATIVES,
    ROUNDS,
    UNITS,
    USERS,
    WALK_LENGTH,
)
from benchmarks.suites.nodes import is_sparse
from benchmarks.suites.nodes.on_pyg import _ProjectedSage
from benchmarks.torch_tools import adam


class _Encoder(torch.nn.Module):
    def __init__(self, arrays: Arrays, conv: Callable[[int], torch.nn.Module]) -> None:
        super().__init__()
        x = torch.from_numpy(arrays["x"])
        self.x = x.to_sparse_csr() if is_sparse(arrays["x"]) else x
        self.first = conv(x.shape[1])
        self.second = conv(UNITS)

    def forward(self, *graph: torch.Tensor) -> torch.Tensor:
        x = functional.dropout(self.first(self.x, *graph).relu(), DROPOUT)
        return self.second(x, *graph)


def _edges(arrays: Arrays) -> torch.Tensor:
    return torch.stack([torch.from_numpy(arrays[end]) for end in ("source", "target")])


def link(arrays: Arrays, mode: str) -> Work:
    nodes = len(arrays["x"])
    edges = _edges(arrays)
    links = edges[:, edges[0] < edges[1]]
    train = torch.randperm(links.shape[1])[int(HELD_OUT * links.shape[1]) :]
    shares = train.tensor_split(ROUNDS)
    rounds = []
    for number, share in enumerate(shares):
        others = torch.cat([*shares[:number], *shares[number + 1 :]])
        index, weight = gcn_norm(utils.to_undirected(links[:, others]), num_nodes=nodes)
        csr = [utils.to_torch_csr_tensor(index.flip(0), weight, nodes)]
        rounds.append((csr if mode == "csr" else [index, weight], links[:, share]))
    encoder = _Encoder(arrays, lambda inputs: nn.GCNConv(inputs, UNITS, normalize=False))
    optimizer = adam(encoder)

    def epoch() -> None:
        # One call an epoch is faster than one a step, as each call reads all edges.
        drawn = utils.negative_sampling(edges, nodes, len(train)).tensor_split(ROUNDS, dim=1)
        for (graph, positives), negatives in zip(rounds, drawn, strict=True):
            optimizer.zero_grad()
            z = encoder(*graph)
            (source, target) = torch.cat([positives, negatives], dim=1)
            logits = (z.index_select(0, source) * z.index_select(0, target)).sum(dim=1)
            labels = (torch.arange(len(logits)) < positives.shape[1]).float()
            functional.binary_cross_entropy_with_logits(logits, labels).backward()
            optimizer.step()

    return looped(epoch)


def lightgcn(arrays: Arrays, mode: str) -> Work:
    nodes = USERS + ITEMS
    links = _edges(arrays) + torch.tensor([[0], [USERS]])
    links = links[:, torch.randperm(links.shape[1])[int(HELD_OUT * links.shape[1]) :].sort().values]
    count = links.shape[1]
    index, weight = gcn_norm(utils.to_undirected(links), num_nodes=nodes, add_self_loops=False)
    graph = [utils.to_torch_csr_tensor(index, weight, nodes)] if mode == "csr" else [index, weight]
    model = nn.LightGCN(nodes, UNITS, LIGHTGCN_DEPTH, normalize=False)
    optimizer = adam(model)
    labels = (torch.arange(2 * count) < count).float()

    def step() -> None:
        # As in PyG's own example, a negative is not checked against the links.
        drawn = torch.stack([torch.randint(USERS, [count]), torch.randint(USERS, nodes, [count])])
        source, target = torch.cat([links, drawn], dim=1)
        optimizer.zero_grad()
        z = model.get_embedding(*graph)
        logits = (z.index_select(0, source) * z.index_select(0, target)).sum(dim=1)
        model.link_pred_loss(logits, labels).backward()
        optimizer.step()

    return looped(step)


def unsupervised(arrays: Arrays, mode: str) -> Work:
    nodes = len(arrays["x"])
    edges = _edges(arrays)
    graph = utils.to_torch_csr_tensor(edges.flip(0), size=nodes) if mode == "csr" else edges
    degree = torch.bincount(edges[1], minlength=nodes)
    first = degree.cumsum(0) - degree
    starts = degree.nonzero()[:, 0]
    noise = degree**0.75
    labels = (torch.arange(WALK_LENGTH + NEGATIVES) < WALK_LENGTH).float().expand(len(starts), -1)
    encoder = _Encoder(arrays, lambda inputs: _ProjectedSage(inputs, UNITS))
    optimizer = adam(encoder)

    def epoch() -> None:
        visited = [starts]
        for draw in torch.rand(WALK_LENGTH, len(starts)):
            visited.append(edges[0][first[visited[-1]] + (draw * degree[visited[-1]]).long()])
        walks = torch.stack(visited[1:], dim=1)
        drawn = torch.multinomial(noise, len(starts) * NEGATIVES, replacement=True)
        others = torch.cat([walks, drawn.view(-1, NEGATIVES)], dim=1)
        counts = (walks != starts[:, None]).float()
        weights = torch.cat([counts, counts.sum(1, keepdim=True).expand(-1, NEGATIVES)], dim=1)
        optimizer.zero_grad()
        z = functional.normalize(encoder(graph))
        context = z.index_select(0, others.flatten()).view(*others.shape, -1)
        logits = (context * z.index_select(0, starts)[:, None]).sum(dim=2)
        loss = functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
        (loss / weights.sum()).backward()
        optimizer.step()

    return looped(epoch)
