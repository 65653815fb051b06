"""Every convolution by name. An entry here makes it a model, and puts it under the shared tests."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import tensorflow_gnn as tfgnn

from tfzoo.errors import check_options, parameter_names
from tfzoo.layers.conv.base import Conv


@dataclasses.dataclass(frozen=True)
class ConvEntry:
    """A layer, with the options that make this variant of it and what it is fit for.

    Attributes:
      layer: The class.
      options: For its constructor, unless a caller gives others.
      equivariant: Renumbering the nodes only renumbers the result.
      local: A node's result depends on its direct senders alone, so neighbours can be sampled.
      bipartite: It works between two node sets.
      static_shape: Its shapes follow from the input's, so XLA can compile it.
      edge_features: It cannot do without features on the edges. An `EdgeAwareConv` can.
      prunes: It gives the same rows on the part of a graph that a sampler would cut around them,
        so a full-batch step may leave out the rest.

    Example:
      >>> tfzoo.layers.CONVS["sage_pool"].create(8).aggregator
      'pool'
    """

    layer: type[Conv]
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    equivariant: bool = True
    local: bool = True
    bipartite: bool = True
    static_shape: bool = True
    edge_features: bool = False
    prunes: bool = False

    def hops(self, depth: int, options: Mapping[str, Any] | None) -> int | None:
        """How far a stack of such layers reads; None if no sampler serves them.

        Args:
          depth: How many layers.
          options: Theirs.
        """
        # A sampler draws the edges that reach a node, not those that leave it.
        is_reversed = {**self.options, **(options or {})}.get("receiver_tag") == tfgnn.SOURCE
        return None if depth and (is_reversed or not self.local) else depth

    def option_names(self) -> set[str]:
        """All that the layer's constructor takes."""
        bases = (base for base in self.layer.__mro__ if issubclass(base, Conv))
        return {"dtype", "name"}.union(*map(parameter_names, bases))

    def create(self, units: int, **options: Any) -> Conv:
        """A new layer.

        Args:
          units: The output width.
          **options: For the layer's constructor.
        """
        check_options(self.layer.__name__, options, self.option_names())
        return self.layer(units, **{**self.options, **options})


CONVS: dict[str, ConvEntry] = {}
