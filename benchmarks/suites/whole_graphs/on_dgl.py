"""DGL's GIN, with its own loader."""

import dgl
import torch

from benchmarks.row import Arrays, Work
from benchmarks.suites.whole_graphs import BATCH_SIZE, DEPTH, UNITS, each_graph, networks


def epoch(arrays: Arrays, mode: str, model: str) -> Work:
    examples = []
    width = arrays["x"].shape[1]
    for x, edges, label in each_graph(arrays):
        graph = dgl.graph(tuple(torch.tensor(edges)), num_nodes=len(x))
        graph.ndata["x"] = torch.tensor(x)
        examples.append((graph, label))
    convs = [dgl.nn.GINConv(networks.gin_mlp(w)) for w in [width] + [UNITS] * (DEPTH - 1)]
    head = networks.head(width + DEPTH * UNITS)
    pool = dgl.nn.SumPooling()

    def loss(batch: tuple) -> torch.Tensor:
        graph, labels = batch
        states = [graph.ndata["x"]]
        for conv in convs:
            states.append(conv(graph, states[-1]))
        logits = head(torch.cat([pool(graph, x) for x in states], 1))
        return torch.nn.functional.cross_entropy(logits, labels)

    loader = dgl.dataloading.GraphDataLoader(examples, batch_size=BATCH_SIZE, shuffle=True)
    return networks.epochs(torch.nn.ModuleList([*convs, head]), loader, loss)
