"""Graphs as serialized `tf.Example`s, one a row, which a server can batch."""

from collections.abc import Iterator, Mapping

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.graphs.serializing import serialized_components
from tfzoo.serving.neighborhoods import EdgeIndex, readout_of


def serialize(graph: tfgnn.GraphTensor) -> bytes:
    """One graph as a `tf.Example`.

    Args:
      graph: An eager graph with one row to predict.
    """
    return tfgnn.write_example(graph).SerializeToString(deterministic=True)


def serialize_rows(
    graph: tfgnn.GraphTensor, node_sets: Mapping[str, str], hops: int | None
) -> Iterator[bytes]:
    """An example for each row that a graph asks for, in their order.

    Args:
      graph: An eager graph with a readout, or merged graphs that are a row each.
      node_sets: The node set of each readout key.
      hops: Around its row that an example holds; None for the whole graph.
    """
    if not node_sets:
        yield from serialized_components(graph)
        return
    readout = readout_of(graph, node_sets)
    index = None if hops is None else EdgeIndex.of(graph)
    for row in range(int(graph.node_sets[graphs.READOUT].total_size)):
        one = {key: (name, tf.gather(nodes, [row])) for key, (name, nodes) in readout.items()}
        if index is None or hops is None:
            yield serialize(graphs.with_readout(graph, one))
        else:
            yield serialize(index.around(one, hops)[0])
