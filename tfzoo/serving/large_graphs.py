"""Exact results for a graph that is too large for one pass through a model."""

from collections.abc import Iterator, Mapping

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, models, ops, tasks
from tfzoo.data.sampling import sampled
from tfzoo.data.sampling.index import GraphIndex
from tfzoo.data.sampling.inference import final_states
from tfzoo.graphs.readout import IS_VIRTUAL
from tfzoo.serving.neighborhoods import EdgeIndex, readout_of

# The most and the fewest rows in a chunk.
MOST_ROWS = 1 << 16
FEWEST_ROWS = 1 << 10


def is_large(graph: tfgnn.GraphTensor) -> bool:
    """Whether training on this graph would sample it, if its edges went both ways.

    Args:
      graph: An eager graph.
    """
    nodes = total_size(graph.node_sets)
    edges = total_size(graph.edge_sets)
    return nodes > sampled.FULL_BATCH_NODES or 2 * edges > sampled.FULL_BATCH_EDGES


def total_size(sets: Mapping[str, tfgnn.NodeSet | tfgnn.EdgeSet]) -> int:
    """How many nodes or edges there are, without the readout.

    Args:
      sets: An eager graph's node sets or edge sets.
    """
    return sum(int(sets[name].total_size) for name in graphs.non_auxiliary(sets))


def goes_layer_by_layer(model: tasks.GraphModel) -> bool:
    """Whether each layer can be computed for all nodes, in blocks, before the next.

    Args:
      model: For a task on nodes or pairs.
    """
    example = graphs.preprocess(model.head.example(), model.spec.transforms)
    has_virtual = any(IS_VIRTUAL in nodes.features for nodes in example.node_sets.values())
    is_local = model.backbone.hops is not None
    return isinstance(model.backbone, models.Stack) and is_local and not has_virtual


def encode(model: tasks.GraphModel, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """The final states of `model.encode`, layer by layer where that saves memory.

    Args:
      model: For a task on nodes or pairs.
      graph: An eager raw graph.
    """
    if not (is_large(graph) and goes_layer_by_layer(model)):
        with ops.forward_only():
            return model.encode(graph)
    graph = graphs.sort_edges(graphs.preprocess(graph, model.spec.transforms))
    states = final_states(model, GraphIndex(graph, {}))
    return graphs.with_features(graph, {model.spec.node_set: {tfgnn.HIDDEN_STATE: states}})


def outputs(model: tasks.GraphModel, graph: tfgnn.GraphTensor) -> tf.Tensor:
    """The model's `[rows, ...]` outputs, by way of `encode`.

    Args:
      model: For a task on nodes or pairs.
      graph: An eager raw graph with a readout.
    """
    encoded = encode(model, graph)
    rows = int(encoded.node_sets[graphs.READOUT].total_size)
    # In the raw graph's numbering, which has no virtual nodes.
    readout = readout_of(graph, model.head.readout_sets())
    parts = []
    for start in range(0, max(rows, 1), MOST_ROWS):
        some = slice(start, start + MOST_ROWS)
        features = {k: v[some] for k, v in encoded.node_sets[graphs.READOUT].features.items()}
        chunk = graphs.with_readout(encoded, _some_rows(readout, some))
        with ops.forward_only():
            parts.append(model.head(graphs.with_features(chunk, {graphs.READOUT: features})))
    return model.head.objective.outputs(tf.cast(tf.concat(parts, axis=0), tf.float32))


def chunks(
    graph: tfgnn.GraphTensor, node_sets: Mapping[str, str], hops: int
) -> Iterator[tfgnn.GraphTensor]:
    """The neighbourhoods of consecutive rows, each small enough for one pass if it can be.

    Args:
      graph: An eager raw graph with a readout.
      node_sets: The node set of each readout key.
      hops: From `request_hops`.
    """
    index = EdgeIndex.of(graph)
    readout = readout_of(graph, node_sets)
    rows = int(graph.node_sets[graphs.READOUT].total_size)
    size = min(MOST_ROWS, rows)
    start = 0
    while start < rows:
        part, _ = index.around(_some_rows(readout, slice(start, start + size)), hops)
        if size > FEWEST_ROWS and is_large(part):
            size //= 2
            continue
        if is_large(part) and 2 * total_size(part.edge_sets) > total_size(graph.edge_sets):
            # Hubs bring most of the graph into any chunk, so more chunks would only cost time.
            size = rows
            part, _ = index.around(_some_rows(readout, slice(start, None)), hops)
        yield part
        start += size


def _some_rows(
    readout: Mapping[str, tuple[str, tf.Tensor]], rows: slice
) -> dict[str, tuple[str, tf.Tensor]]:
    return {key: (name, nodes[rows]) for key, (name, nodes) in readout.items()}
