"""The average of several backbones, as one."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import InputError, choose
from tfzoo.models.registry import PRESETS, ModelEntry, entries


class Ensemble(layers.Layer):
    """Gives each node the mean of its members' results, such as their logits.

    Args:
      spec: Of a node task.
      output_units: The width of each member's result.
      members: For each, a model's `name` and its backbone's options.
      **kwargs: For `tf.keras.layers.Layer`.

    Attributes:
      hops: The most that a member reads; None if one is not local.

    Example:
      >>> members = [{"name": "gcn"}, {"name": "sage", "depth": 3}]
      >>> data = tfzoo.load_dataset("karate")
      >>> tfzoo.create_model("ensemble", data, members=members).backbone.hops
      3
    """

    hops: int | None = None

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int | None = None,
        members: Sequence[Mapping[str, Any]] = ({"name": "gcn"}, {"name": "sage"}),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not members:
            raise InputError("An ensemble needs at least one member.")
        self.node_set = spec.node_set
        self.members = []
        for member in members:
            options = dict(member)
            entry = choose("model", options.pop("name", None), entries())
            self.members.append(entry.create(output_units, spec, **options))
        hops = [member.hops for member in self.members]
        self.hops = None if None in hops else max(hops)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        results = [
            member(graph, training=training).node_sets[self.node_set][tfgnn.HIDDEN_STATE]
            for member in self.members
        ]
        # Of a sampled graph, a member may give only the leading nodes.
        count = tf.reduce_min([ops.rows(result) for result in results])
        mean = tf.add_n([ops.first_rows(result, count) for result in results]) / len(results)
        return graphs.with_results(graph, self.node_set, {tfgnn.HIDDEN_STATE: mean})


PRESETS["ensemble"] = ModelEntry(Ensemble, tasks={"node"})
