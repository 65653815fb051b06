"""What the PyG and DGL contenders share: all but the convolutions."""

from collections.abc import Callable

import torch
from torch.nn import functional

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites import heterogeneous as suite
from benchmarks.torch_tools import adam


def both_ways(arrays: Arrays) -> torch.Tensor:
    """`[4, edges]` by relation: source, relation, target, and the number of the edge's triple."""
    head, relation, tail = torch.from_numpy(arrays["triples"]).T
    number = torch.arange(len(head))
    inverse = relation + int(arrays["relations"])
    ways = [
        torch.stack(way) for way in ((head, relation, tail, number), (tail, inverse, head, number))
    ]
    edges = torch.cat(ways, dim=1)
    return edges[:, edges[1].argsort(stable=True)].contiguous()


def pair_numbers(edges: torch.Tensor) -> torch.Tensor:
    """The same number for the edges of one relation into one node."""
    return torch.unique(edges[1] << 32 | edges[2], return_inverse=True)[1]


def shares(pair: torch.Tensor) -> torch.Tensor:
    """`[edges, 1]` weights that make a sum into a mean for each relation."""
    return 1 / torch.bincount(pair)[pair, None]


def _training(parts: list[torch.nn.Module], loss: Callable[[], torch.Tensor]) -> Work:
    optimizer = adam(torch.nn.ModuleList(parts))

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return looped(step)


def classifying(
    arrays: Arrays, parts: list[torch.nn.Module], logits: Callable[[], torch.Tensor]
) -> Work:
    rows = torch.from_numpy(arrays["train"])
    labels = torch.from_numpy(arrays["labels"])[rows]
    return _training(parts, lambda: functional.cross_entropy(logits()[rows], labels))


def classifying_papers(arrays: Arrays, conv: torch.nn.Module, call: Callable) -> Work:
    """`call(sparse features) -> [papers, units]` uses the weights of `conv`."""
    x = torch.from_numpy(arrays["x"]).to_sparse_csr()
    last = torch.nn.Linear(suite.HAN_UNITS, 3)

    def logits() -> torch.Tensor:
        kept = functional.dropout(x.values(), suite.HAN_DROPOUT)
        hidden = call(torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), kept, x.shape))
        return last(functional.dropout(hidden, suite.HAN_DROPOUT))

    return classifying(arrays, [conv, last], logits)


def completing(arrays: Arrays, conv: torch.nn.Module, call: Callable) -> Work:
    """`call(states, mask of the edges of both_ways) -> states` uses the weights of `conv`."""
    triples = torch.from_numpy(arrays["triples"])
    number = both_ways(arrays)[3]
    nodes = int(arrays["entities"])
    relations = int(arrays["relations"])
    entities, vectors = (torch.nn.Embedding(n, suite.WN18RR_UNITS) for n in (nodes, 2 * relations))
    torch.nn.init.xavier_uniform_(entities.weight)
    first = torch.zeros(2 * suite.BATCH, dtype=torch.int64)

    def loss() -> torch.Tensor:
        batch = torch.randint(len(triples), [suite.BATCH])
        is_shown = torch.ones(len(triples), dtype=torch.bool).index_fill(0, batch, False)
        x = call(functional.dropout(entities.weight, suite.COMPLETION_DROPOUT), is_shown[number])
        head, relation, tail = triples[batch].T
        rows = torch.cat([head, tail, tail, head, torch.randint(nodes, [suite.NEGATIVES])])
        asked, answer, drawn = x.index_select(0, rows).split(
            [len(first), len(first), suite.NEGATIVES]
        )
        a, b = asked.chunk(2, dim=1)
        c, d = vectors(torch.cat([relation, relation + relations])).chunk(2, dim=1)
        query = torch.cat([a * c - b * d, a * d + b * c], dim=1)
        query = functional.dropout(query, suite.COMPLETION_DROPOUT)
        scores = torch.cat([(query * answer).sum(1, keepdim=True), query @ drawn.T], dim=1)
        return functional.cross_entropy(scores, first)

    return _training([entities, vectors, conv], loss)
