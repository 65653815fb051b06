"""DGL. Its layers take no sparse features, so those are multiplied before the layer."""

import dgl
import torch

from benchmarks.row import Arrays
from benchmarks.suites.nodes import Shape, is_sparse
from benchmarks.suites.nodes.torch_harness import Harness, Network


class _Conv(torch.nn.Module):
    def __init__(self, graph: list[dgl.DGLGraph], conv: torch.nn.Module) -> None:
        super().__init__()
        self.graph = graph
        self.conv = conv

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.conv(*self.graph, x).flatten(1)


def _build(arrays: Arrays, mode: str, model: str, shape: Shape) -> Network:
    nodes, features = arrays["x"].shape
    graph: list[dgl.DGLGraph] = []

    def prepare_graph() -> None:
        bare = dgl.graph((arrays["source"], arrays["target"]), num_nodes=nodes, idtype=torch.int32)
        graph[:] = [bare if model.startswith("sage") else bare.add_self_loop()]

    def make_conv(inputs: int, outputs: int, last: bool) -> torch.nn.Module:
        if model.startswith("sage"):
            return _Conv(graph, dgl.nn.SAGEConv(inputs, outputs, model[5:] or "mean"))
        if model.startswith("gat"):
            layer = dgl.nn.GATv2Conv if model == "gatv2" else dgl.nn.GATConv
            heads = 1 if last else shape.heads
            rate = shape.attention_dropout
            options = {"attn_drop": rate, "allow_zero_in_degree": True}
            return _Conv(graph, layer(inputs, outputs // heads, heads, **options))
        projected = inputs == features and is_sparse(arrays["x"])
        conv = dgl.nn.GraphConv(inputs, outputs, weight=not projected, allow_zero_in_degree=True)
        if projected:
            return torch.nn.Sequential(torch.nn.Linear(inputs, outputs, False), _Conv(graph, conv))
        return _Conv(graph, conv)

    network = Network(arrays, shape, model, make_conv)
    network.prepare_graph = prepare_graph  # type: ignore[method-assign]
    prepare_graph()
    return network


_harness = Harness(_build)
step = _harness.step
predict = _harness.predict
training = _harness.training
