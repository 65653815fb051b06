"""The relational graph convolutional network."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers
from tfzoo.models.heterogeneous import TypedStack
from tfzoo.models.registry import PRESETS, ModelEntry


class RGCN(TypedStack):
    """Schlichtkrull et al. 2018, "Modeling relational data with graph convolutional networks".

        x'_i = activation(x_i W_0 + sum_r mean(x_j for the senders j of relation r) W_r + b)

    A stack of `layers.RelationalConv`. It returns the graph with `[nodes, output_units]` states on
    the spec's node set.

    Args:
      units: The hidden width.
      depth: How many convolutions. The last gives the final result, unless there are `blocks`.
      activation: After each hidden convolution.
      project: First maps each node set's input to `units`. On one-hot ids that is one embedding
        a node, where the first convolution would learn one for each node and relation.
      relations: For each edge set with the feature "relation", how many it holds; by default the
        data's.
      bases: Makes each relation's matrix a weighted sum of so many shared ones.
      blocks: Makes each relation's matrix block-diagonal, with so many blocks. They need equal
        widths, so they imply `project`.
      edge_dropout: The share of edges left out of the means in training.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> tfzoo.create_model("rgcn", data, units=8)(data.graph).shape
      TensorShape([34, 2])
    """

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int | None = None,
        units: int = 64,
        depth: int = 2,
        activation: str = "relu",
        project: bool = False,
        relations: Mapping[str, int] | None = None,
        bases: int | None = None,
        blocks: int | None = None,
        edge_dropout: float = 0.0,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        input_norm: str | None = None,
        reverse_edges: bool = False,
        **kwargs: Any,
    ) -> None:
        shared = (spec, output_units, dropout, input_dropout, input_norm, reverse_edges)
        super().__init__(
            *shared,
            units=units,
            depth=depth,
            activation=activation,
            projected=bool(project or blocks),
            **kwargs,
        )
        self.ends_on_conv = bool(output_units and depth and not blocks)
        named = spec.details.get("relations", {})
        self.relations = {**{k: len(names) for k, names in named.items()}, **(relations or {})}
        self._occurring = spec.details.get("occurring", {})
        self.conv_options = {"bases": bases, "blocks": blocks, "edge_dropout": edge_dropout}

    def create_layers(self, graph: tfgnn.GraphTensor, outputs: Sequence[str]) -> Sequence[str]:
        def is_one_hot(edge_set: str) -> bool:
            """Later transforms may have given the senders other states."""
            senders = graph.node_sets[graphs.ends(graph, edge_set)[0]]
            return graphs.sparse_width(senders.features) == self._occurring[edge_set]["ids"]

        names = () if self.projected else self._occurring.keys() & graph.edge_sets.keys()
        self._senders = {name: self._occurring[name]["rows"] for name in names if is_one_hot(name)}
        return super().create_layers(graph, outputs)

    def make_layer(self, units: int, receivers: Sequence[str], is_first: bool) -> layers.Layer:
        return layers.RelationalConv(
            units,
            relations=self.relations,
            senders=self._senders if is_first else None,
            receivers=receivers,
            conv_options=self.conv_options,
            dtype=self.dtype_policy,
        )


PRESETS["rgcn"] = ModelEntry(RGCN)
