"""A stack of any convolution, on a heterogeneous graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfzoo import graphs, layers
from tfzoo.errors import choose
from tfzoo.models.heterogeneous import TypedStack
from tfzoo.models.registry import PRESETS, ModelEntry


class Lifted(TypedStack):
    """The model "hetero": any convolution on a heterogeneous graph, with a copy for each edge set.

        x_i = x_i W_type, and then `depth` times x_i = activation(HeteroConv(x)_i)

    It returns the graph with `[nodes, output_units]` states on the spec's node set.

    Args:
      conv: A name in `layers.CONVS`.
      conv_options: For every convolution.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> tfzoo.create_model("hetero", data, conv="gat", units=8)(data.graph).shape
      TensorShape([34, 2])
    """

    def __init__(
        self,
        spec: graphs.DataSpec,
        conv: str,
        *,
        output_units: int | None = None,
        units: int = 64,
        depth: int = 2,
        activation: str = "relu",
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        input_norm: str | None = None,
        reverse_edges: bool = False,
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        shared = (spec, output_units, dropout, input_dropout, input_norm, reverse_edges)
        super().__init__(
            *shared, units=units, depth=depth, activation=activation, projected=True, **kwargs
        )
        self.conv = conv
        self.conv_options = conv_options
        entry = choose("convolution", conv, layers.CONVS)
        # Between two node sets, a convolution that is not bipartite reads the edges both ways.
        is_one_way = entry.bipartite or len(graphs.non_auxiliary(spec.schema.node_sets)) < 2
        if depth and not (is_one_way and entry.hops(depth, conv_options)):
            self.hops = None

    def make_layer(self, units: int, receivers: Sequence[str], is_first: bool) -> layers.Layer:
        options = {"conv_options": self.conv_options, "dtype": self.dtype_policy}
        return layers.HeteroConv(self.conv, units, receivers=receivers, **options)


PRESETS["hetero"] = ModelEntry(Lifted, {"conv": "sage"})
