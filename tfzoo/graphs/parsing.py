"""Parsing serialized `tf.Example`s that may be unsound."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.graphs.names import READOUT


def parse_checked(
    spec: tfgnn.GraphTensorSpec, examples: tf.Tensor, max_nodes: int = 2**31 - 1
) -> tfgnn.GraphTensor:
    """The examples merged, after checking each alone: merging would hide a stray index."""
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
