"""PyTorch Geometric, with normalisation and self-loops prepared once for a graph."""

import torch
from torch_geometric import nn, utils
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from benchmarks.row import Arrays
from benchmarks.suites.nodes import Shape, is_sparse
from benchmarks.suites.nodes.torch_harness import Harness, Network


class _Bound(torch.nn.Module):
    def __init__(self, conv: torch.nn.Module, graph: list[torch.Tensor]) -> None:
        super().__init__()
        self.conv = conv
        self.graph = graph

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.conv(x, *self.graph)


class _ProjectedSage(torch.nn.Module):
    """SAGEConv aggregates before it multiplies, which is slower on narrowing layers."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.both = torch.nn.Linear(inputs, 2 * outputs)
        self.mean = nn.SimpleConv("mean")

    def forward(self, x: torch.Tensor, graph: torch.Tensor) -> torch.Tensor:
        own, sent = self.both(x).chunk(2, dim=1)
        return own + self.mean(sent.contiguous(), graph)


def _build(arrays: Arrays, mode: str, model: str, shape: Shape) -> Network:
    graph: list[torch.Tensor] = []

    def prepare_graph() -> None:
        nodes = len(arrays["x"])
        edges = torch.stack([torch.from_numpy(arrays[end]) for end in ("source", "target")])
        weight = None
        if model == "gcn":
            edges, weight = gcn_norm(edges, num_nodes=nodes)
        elif model.startswith("gat"):
            edges, _ = utils.add_self_loops(edges, num_nodes=nodes)
        if mode == "csr":
            is_sorted = model == "sage"
            graph[:] = [utils.to_torch_csr_tensor(edges.flip(0), weight, nodes, is_sorted)]
        else:
            graph[:] = [edges] if weight is None else [edges, weight]

    def make_conv(inputs: int, outputs: int, last: bool) -> torch.nn.Module:
        if model == "gcn":
            conv = nn.GCNConv(inputs, outputs, normalize=False)
        elif model == "sage":
            conv = (_ProjectedSage if outputs < inputs else nn.SAGEConv)(inputs, outputs)
        elif model == "sage_pool":
            conv = nn.SAGEConv(inputs, outputs, "max", project=True)
        else:
            layer = nn.GATv2Conv if model == "gatv2" else nn.GATConv
            heads = 1 if last else shape.heads
            rate = shape.attention_dropout
            conv = layer(inputs, outputs // heads, heads, dropout=rate, add_self_loops=False)
        return _Bound(conv, graph)

    network = Network(arrays, shape, model, make_conv)
    network.prepare_graph = prepare_graph  # type: ignore[method-assign]
    prepare_graph()
    if mode == "compiled":
        # torch.compile takes no sparse tensors, so a layer that reads them stays eager.
        for part in network.convs[1:] if is_sparse(arrays["x"]) else [network]:
            part.compile()
    return network


_harness = Harness(_build)
step = _harness.step
predict = _harness.predict
training = _harness.training
