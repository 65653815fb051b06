"""The heterogeneous graph transformer of Hu et al. 2020, from TF-GNN's own layer."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn
from tensorflow_gnn.models import hgt

from tfzoo import graphs
from tfzoo.errors import InputError, check_at_least
from tfzoo.graphs.relations import reaching
from tfzoo.layers.heterogeneous.base import NodeStates
from tfzoo.models.heterogeneous import TypedBackbone
from tfzoo.models.registry import PRESETS, ModelEntry


class _RepeatableUpdate(hgt.HGTGraphUpdate):
    """TF-GNN draws random numbers in the order of a set of names, which differs by process."""

    def _do_init_nontrackables(self, spec: tfgnn.GraphTensorSpec) -> None:
        super()._do_init_nontrackables(spec)
        for key in ("_senders", "_receivers"):
            self.__dict__[key] = sorted(self.__dict__[key])


class HGT(TypedBackbone):
    """Hu et al. 2020, "Heterogeneous graph transformer" (HGT). After a linear map for each type:

        a_ij = softmax_j(x_i Q_type . x_j K_type A_r mu_r / sqrt(width)), over all edge sets r
        x'_i = norm(g gelu(sum_j a_ij x_j V_type M_r) O_type + (1 - g) x_i)

    It returns the graph with `[nodes, output_units]` states on the spec's node set.

    Args:
      units: The hidden width, which the heads share.
      depth: How many `HGTGraphUpdate`s, which are TF-GNN's.
      heads: How many attention heads.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> tfzoo.create_model("hgt", data, units=8, depth=1)(data.graph).shape
      TensorShape([34, 2])
    """

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int | None = None,
        units: int = 64,
        depth: int = 2,
        heads: int = 4,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        input_norm: str | None = None,
        reverse_edges: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            spec, output_units, dropout, input_dropout, input_norm, reverse_edges, **kwargs
        )
        check_at_least(1, units=units, depth=depth, heads=heads)
        if units % heads:
            raise InputError(f"units={units} cannot be shared equally by heads={heads}.")
        self.units = units
        self.depth = depth
        self.heads = heads
        self.hops = None if reverse_edges else depth

    def create_layers(self, graph: tfgnn.GraphTensor, outputs: Sequence[str]) -> Sequence[str]:
        read, *receivers = reaching(graph, outputs, self.depth)
        self.receivers = receivers
        self.pre = self.linears(self.units, len(read))
        self.rounds = [
            _RepeatableUpdate(
                num_heads=self.heads,
                per_head_channels=self.units // self.heads,
                receiver_tag=tfgnn.TARGET,
                dropout_rate=self.dropout,
                kernel_initializer="glorot_uniform",
                dtype=self.dtype_policy,
            )
            for _ in receivers
        ]
        return read

    def hidden(self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool) -> NodeStates:
        x = {name: tf.nn.relu(states) for name, states in self.mapped(self.pre, x).items()}
        for update, receivers in zip(self.rounds, self.receivers, strict=True):
            updated = update(_leading_to(graph, x, receivers), training=training)
            x = {name: updated.node_sets[name][tfgnn.HIDDEN_STATE] for name in receivers}
        return x


def _leading_to(
    graph: tfgnn.GraphTensor, x: NodeStates, receivers: Sequence[str]
) -> tfgnn.GraphTensor:
    """Only these states and the edges to `receivers`, so that no weight is made in vain."""
    names = [
        k for k in graphs.non_auxiliary(graph.edge_sets) if graphs.ends(graph, k)[1] in receivers
    ]
    if not names:
        raise InputError(f"No edge set leads to {list(receivers)}: set reverse_edges=True.")
    node_sets = {k: graph.node_sets[k].replace_features({tfgnn.HIDDEN_STATE: x[k]}) for k in x}
    edge_sets = {name: graph.edge_sets[name] for name in names}
    return tfgnn.GraphTensor.from_pieces(graph.context, node_sets, edge_sets)


PRESETS["hgt"] = ModelEntry(HGT)
