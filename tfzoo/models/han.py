"""The heterogeneous graph attention network of Wang et al. 2019."""

from collections.abc import Sequence
from typing import Any

import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.errors import InputError
from tfzoo.layers.heterogeneous.base import NodeStates
from tfzoo.layers.heterogeneous.han import HANConv, MetapathAttention
from tfzoo.models.heterogeneous import TypedBackbone
from tfzoo.models.registry import PRESETS, ModelEntry


class HAN(TypedBackbone):
    """Wang et al. 2019, "Heterogeneous graph attention network" (HAN).

        X' = dropout(HANConv(G)) W + b

    It returns the graph with `[nodes, output_units]` states on the spec's node set.

    Args:
      units: The hidden width, which the heads share.
      heads: How many attention heads.
      metapaths: Lists of edge sets, each leading to the spec's node set. By default, out and back
        along each edge set that touches it.
      fan_out: The most neighbours a node keeps along a metapath, besides itself; None keeps all.
      semantic_units: The width of the attention over the metapaths.
      attention_dropout: The share of node-level weights dropped in training.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> tfzoo.create_model("han", data, units=8, heads=2)(data.graph).shape
      TensorShape([34, 2])
    """

    # The weights of the metapaths are means over all nodes.
    hops = None

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int | None = None,
        units: int = 64,
        heads: int = 8,
        metapaths: Sequence[Sequence[str] | str] | None = None,
        fan_out: int | None = 20,
        semantic_units: int = 128,
        attention_dropout: float = 0.0,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        input_norm: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, output_units, dropout, input_dropout, input_norm, **kwargs)
        self.conv = HANConv(
            units,
            spec.node_set,
            metapaths=metapaths,
            fan_out=fan_out,
            heads=heads,
            semantic_units=semantic_units,
            attention_dropout=attention_dropout,
            dtype=self.dtype_policy,
        )

    def create_layers(self, graph: tfgnn.GraphTensor, outputs: Sequence[str]) -> Sequence[str]:
        if len(outputs) > 1:
            raise InputError(f"HAN gives states to one node set, not to {outputs}: use rgcn.")
        return self.conv.reads(graph)

    def hidden(self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool) -> NodeStates:
        return {self.node_set: self.conv.apply(graph, x, training)}

    def attention(self, graph: tfgnn.GraphTensor) -> MetapathAttention:
        """Both levels of attention, without dropout.

        Args:
          graph: Preprocessed, such as `data.preprocessed`.
        """
        return self.conv.attention(graph, self.inputs(graph))


PRESETS["han"] = ModelEntry(HAN)
