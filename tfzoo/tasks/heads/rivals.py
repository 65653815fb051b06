"""The items that an example's links are ranked against."""

from typing import NamedTuple

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs

_OWNERS = "tfzoo.rivals.owners"
_IN_CONTEXT = ("tfzoo.rivals.users", "tfzoo.rivals.items", "tfzoo.rivals.offsets")


class Rivals(NamedTuple):
    """A sample of the items, which all users of an example share. It travels in the graph.

    Args:
      users: `[users]` node numbers.
      items: `[items]` node numbers.
      offsets: `[users, items]`, added to the logits: minus the logarithm of the item's chance to be
        in the sample, or a very low number if it is the user's own.
      owners: `[rows]`: the place in `users` of each row's user.
    """

    users: tf.Tensor
    items: tf.Tensor
    offsets: tf.Tensor
    owners: tf.Tensor

    def added_to(self, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
        """The graph with these.

        Args:
          graph: One graph, with the readout.
        """
        context = {name: values[None] for name, values in zip(_IN_CONTEXT, self, strict=False)}
        return graphs.with_features(
            graph, {graphs.READOUT: {_OWNERS: self.owners}}, context=context
        )

    @classmethod
    def of(cls, graph: tfgnn.GraphTensor) -> "Rivals | None":
        """Those that were added to a graph, if any.

        Args:
          graph: An example's, or a backbone's result for it.
        """
        if _IN_CONTEXT[0] not in graph.context.features:
            return None
        users, items, offsets = (graph.context[name][0] for name in _IN_CONTEXT)
        return cls(users, items, offsets, graph.node_sets[graphs.READOUT][_OWNERS])
