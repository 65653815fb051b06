"""PyTorch Geometric Temporal's layers, each given a whole batch at once."""

import sys
import types
from collections.abc import Callable

import torch
import torch_geometric  # noqa: F401
from torch.nn import functional

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.forecast import BATCH, GRAPH_UNITS, HOPS, HORIZON, SENSORS, STEPS, UNITS
from benchmarks.torch_tools import adam

# The package imports this name for a layer that is not used here.
sys.modules["torch_sparse"] = types.SimpleNamespace(SparseTensor=None)  # type: ignore[assignment]

from torch_geometric_temporal.nn.attention.stgcn import STConv, TemporalConv  # noqa: E402
from torch_geometric_temporal.nn.recurrent.dcrnn import BatchedDConv  # noqa: E402


class _Cell(torch.nn.Module):
    """BatchedDCRNN's step, which a decoder cannot call. One convolution serves both gates."""

    def __init__(self, edges: torch.Tensor, weight: torch.Tensor) -> None:
        super().__init__()
        copies = [edges + number * SENSORS for number in range(BATCH)]
        self.graph = torch.cat(copies, dim=1), weight.repeat(BATCH)
        self.gates = BatchedDConv(1 + UNITS, 2 * UNITS, HOPS + 1)
        self.candidate = BatchedDConv(1 + UNITS, UNITS, HOPS + 1)
        for conv in (self.gates, self.candidate):
            conv(torch.zeros(BATCH * SENSORS, 1 + UNITS), *self.graph)  # Fills its cache.

    def forward(self, x: torch.Tensor, h: torch.Tensor) -> torch.Tensor:
        gates = self.gates(torch.cat([x, h], dim=1), *self.graph, cached_idx=True)
        reset, update = gates.sigmoid().chunk(2, dim=1)
        candidate = self.candidate(torch.cat([x, reset * h], dim=1), *self.graph, cached_idx=True)
        return torch.lerp(candidate.tanh(), h, update)


class _Dcrnn(torch.nn.Module):
    def __init__(self, edges: torch.Tensor, weight: torch.Tensor) -> None:
        super().__init__()
        self.encoder = _Cell(edges, weight)
        self.decoder = _Cell(edges, weight)
        self.output = torch.nn.Linear(UNITS, 1)
        self.compilable = [self.encoder, self.decoder]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # A state that always asks for a gradient is compiled once, not twice.
        h = torch.zeros(BATCH * SENSORS, UNITS, requires_grad=torch.is_grad_enabled())
        for now in x.transpose(0, 1).reshape(STEPS, -1, 1):
            h = self.encoder(now, h)
        results = [torch.zeros(BATCH * SENSORS, 1, requires_grad=torch.is_grad_enabled())]
        for _ in range(HORIZON):
            h = self.decoder(results[-1], h)
            results.append(self.output(h))
        return torch.stack(results[1:]).view(HORIZON, BATCH, SENSORS).transpose(0, 1)


class _Block(STConv):
    """STConv calls ChebConv for each window and step in turn; one call is several times faster."""

    def forward(self, x: torch.Tensor, edges: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        x = self._graph_conv(self._temporal_conv1(x), edges, weight).relu()
        return self._batch_norm(self._temporal_conv2(x).transpose(1, 2)).transpose(1, 2)


class _Stgcn(torch.nn.Module):
    def __init__(self, edges: torch.Tensor, weight: torch.Tensor) -> None:
        super().__init__()
        self.graph = edges, weight
        self.blocks = torch.nn.ModuleList(
            _Block(SENSORS, inputs, GRAPH_UNITS, UNITS, 3, HOPS + 1) for inputs in (1, UNITS)
        )
        self.output = torch.nn.Sequential(
            TemporalConv(UNITS, UNITS, STEPS - 8),
            torch.nn.Linear(UNITS, UNITS),
            torch.nn.ReLU(),
            torch.nn.Linear(UNITS, HORIZON),
        )
        self.compilable = [self]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x[..., None]
        for block in self.blocks:
            x = block(x, *self.graph)
        return self.output(x)[:, 0].transpose(1, 2)


def _build(arrays: Arrays, mode: str, model: str) -> tuple[torch.nn.Module, Callable[[], tuple]]:
    edges = torch.stack([torch.from_numpy(arrays[end]) for end in ("source", "target")])
    weight = torch.from_numpy(arrays["weight"])
    network = _Dcrnn(edges, weight) if model == "dcrnn" else _Stgcn(edges, weight)
    for part in network.compilable if mode == "compiled" else ():
        part.compile(dynamic=False)
    readings = torch.from_numpy(arrays["readings"])
    span = torch.arange(STEPS + HORIZON)

    def batch() -> tuple:
        starts = torch.randint(len(readings) - len(span), (BATCH, 1))
        return readings[starts + span].split([STEPS, HORIZON], dim=1)

    return network, batch


def step(arrays: Arrays, mode: str, model: str) -> Work:
    network, batch = _build(arrays, mode, model)
    optimizer = adam(network)

    def one_step() -> None:
        x, y = batch()
        optimizer.zero_grad()
        functional.mse_loss(network(x), y).backward()
        optimizer.step()

    return looped(one_step)


def predict(arrays: Arrays, mode: str, model: str) -> Work:
    network, batch = _build(arrays, mode, model)
    x, _ = batch()
    return looped(torch.no_grad()(lambda: network.eval()(x)))
