"""What the PyG and DGL contenders share: all but the convolution."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.nodes import RECIPE_EPOCHS, Shape, is_sparse
from benchmarks.torch_tools import adam

# (inputs, outputs, is the last layer) -> a module from node states to node states
ConvMaker = Callable[[int, int, bool], torch.nn.Module]


class Network(torch.nn.Module):
    def __init__(self, arrays: Arrays, shape: Shape, model: str, make_conv: ConvMaker) -> None:
        super().__init__()
        x = torch.from_numpy(arrays["x"])
        self.x = x.to_sparse_csr() if is_sparse(arrays["x"]) else x
        self.shape = shape
        self.activation = functional.elu if model.startswith("gat") else functional.relu
        widths = [x.shape[1], *[shape.units] * (shape.layers - 1), int(arrays["labels"].max()) + 1]
        self.convs = torch.nn.ModuleList(
            make_conv(inputs, outputs, depth == shape.layers - 1)
            for depth, (inputs, outputs) in enumerate(itertools.pairwise(widths))
        )

    def prepare_graph(self) -> None:
        """Contenders replace this with what turns an edge list into their layers' input."""

    def forward(self) -> torch.Tensor:
        x = self.x
        if x.is_sparse_csr and self.training:
            kept = functional.dropout(x.values(), self.shape.input_dropout)
            x = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), kept, x.shape)
        for conv in self.convs[:-1]:
            x = functional.dropout(self.activation(conv(x)), self.shape.dropout, self.training)
        return self.convs[-1](x)


class Harness:
    """Turns `build(arrays, mode, **options) -> Network` into the suite's three functions."""

    def __init__(self, build: Callable[..., Network]) -> None:
        self._build = build

    def _parts(self, arrays: Arrays, mode: str, **options: Any) -> tuple[Any, Any]:
        network = self._build(arrays, mode, **options)
        optimizer = adam(network, weight_decay=5e-4)
        rows = torch.from_numpy(arrays["train"])
        labels = torch.from_numpy(arrays["labels"])[rows]

        def step() -> None:
            network.train()
            optimizer.zero_grad()
            functional.cross_entropy(network()[rows], labels).backward()
            optimizer.step()

        @torch.no_grad()
        def predict() -> torch.Tensor:
            return network.eval()()

        return step, predict

    def step(self, arrays: Arrays, mode: str, **options: Any) -> Work:
        return looped(self._parts(arrays, mode, **options)[0])

    def predict(self, arrays: Arrays, mode: str, **options: Any) -> Work:
        """Each call brings its graph, as a request does, so nothing about the edges is kept."""
        network = self._build(arrays, mode, **options).eval()

        @torch.no_grad()
        def predict() -> None:
            network.prepare_graph()
            network()

        return looped(predict)

    def training(self, arrays: Arrays, mode: str, **options: Any) -> Work:
        step, predict = self._parts(arrays, mode, **options)
        rows = torch.from_numpy(arrays["validation"])
        labels = torch.from_numpy(arrays["labels"])[rows]

        def train() -> None:
            for _ in range(RECIPE_EPOCHS):
                step()
                logits = predict()[rows]
                functional.cross_entropy(logits, labels).item()
                (logits.argmax(1) == labels).float().mean().item()

        return looped(train)
