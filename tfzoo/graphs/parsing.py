"""Parsing and checking graphs that come from outside."""

from collections.abc import Collection

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs.names import READOUT


def parse_checked(
    spec: tfgnn.GraphTensorSpec, examples: tf.Tensor, max_nodes: int = 2**31 - 1
) -> tfgnn.GraphTensor:
    """The examples merged, after checking each alone: merging would hide a stray index.

    Args:
      spec: Of one example's graph.
      examples: `[examples]` serialized `tf.Example`s.
      max_nodes: The most that a node set may have in all.
    """
    batch = tfgnn.parse_example(spec, examples)
    problems = {}
    for name, piece in {**batch.node_sets, **batch.edge_sets}.items():
        sizes = tf.cast(piece.sizes[:, 0], tf.int64)
        problems[f"The size of {name} is out of range."] = (sizes < 0) | (
            isinstance(piece, tfgnn.NodeSet) and tf.reduce_sum(sizes) > max_nodes
        )
        fields = dict(piece.features)
        if isinstance(piece, tfgnn.EdgeSet):
            for tag, (nodes, index) in piece.adjacency.get_indices_dict().items():
                end = "source" if tag == tfgnn.SOURCE else "target"
                fields[end] = index
                limit = tf.gather(batch.node_sets[nodes].sizes[:, 0], index.value_rowids())
                is_stray = (index.values < 0) | (index.values >= limit)
                problems[f"A {end} of {name} is out of range."] = is_stray
        for key, value in fields.items():
            lengths = tf.cast(value.row_lengths(), tf.int64)
            problems[f"{key} does not match the size of {name}."] = lengths != sizes
        if name.startswith(READOUT):
            problems[f"Each example must have one row in {name}."] = sizes != 1
    checks = [
        tf.raw_ops.Assert(condition=~tf.reduce_any(is_wrong), data=[tf.constant(message)])
        for message, is_wrong in problems.items()
    ]
    with tf.control_dependencies(checks):
        batch = tf.nest.map_structure(tf.identity, batch, expand_composites=True)
    return batch.merge_batch_to_components()


def finite_checked(graph: tfgnn.GraphTensor, may_be_missing: Collection[str]) -> tfgnn.GraphTensor:
    """The graph, whose features cannot be read before `finite_features` has checked them.

    Args:
      graph: Any graph.
      may_be_missing: The features in which NaN means missing.
    """
    node_sets, edge_sets = (
        {name: finite_features(piece.features, may_be_missing) for name, piece in sets.items()}
        for sets in (graph.node_sets, graph.edge_sets)
    )
    context = finite_features(graph.context.features, may_be_missing)
    return graph.replace_features(context or None, node_sets, edge_sets)


def finite_features(features: tfgnn.Fields, may_be_missing: Collection[str]) -> tfgnn.Fields:
    """Features that fail on an infinity or a NaN, which a ReLU would turn into a plausible number.

    Args:
      features: By name.
      may_be_missing: The names of those in which NaN means missing.
    """

    def check(values: tf.Tensor, name: str) -> tf.Tensor:
        if not values.dtype.is_floating:
            return values
        if name in may_be_missing:
            is_valid = ~tf.reduce_any(tf.math.is_inf(values))
            return ops.checked(values, is_valid, f"A value of {name} is infinite.")
        # One pass, and no mask as large as the input.
        is_valid = tf.math.is_finite(tf.reduce_sum(values))
        return ops.checked(values, is_valid, f"A value of {name} is not finite.")

    return {name: tf.ragged.map_flat_values(check, x, name) for name, x in features.items()}
