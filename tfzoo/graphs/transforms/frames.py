"""Cleaning sequences of a skeleton's poses."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.structure import graph_count, graph_ids, with_sets
from tfzoo.graphs.temporal.skeletons import FRAMES


@transform("drop_zero_frames")
def drop_zero_frames(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """Leaves out the frames whose coordinates are all zero, where the sensor saw nobody."""
    if FRAMES not in graph.node_sets:
        return graph
    frames = graph.node_sets[FRAMES]
    is_seen = tf.reduce_any(frames[tfgnn.HIDDEN_STATE] != 0, axis=[1, 2])
    kept = tf.where(is_seen)[:, 0]
    sizes = ops.segment.reduce(tf.cast(is_seen, tf.int32), graph_ids(frames), graph_count(graph))
    features = {name: tf.gather(values, kept) for name, values in frames.features.items()}
    sizes = tf.ensure_shape(sizes, frames.sizes.shape)
    return with_sets(graph, {FRAMES: tfgnn.NodeSet.from_fields(sizes=sizes, features=features)})
