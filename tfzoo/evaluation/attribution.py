"""How much one row's score owes to each edge and feature of a graph."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops, tasks
from tfzoo.errors import check_choice
from tfzoo.graphs.hops import degree_name
from tfzoo.serving import large_graphs
from tfzoo.serving.neighborhoods import EdgeIndex, readout_of, request_hops

# Past this, the edges that carry no message to the row are kept from the model.
MANY_EDGES = 500_000
# How many edges are left out in turn, where there is no gradient.
_MOST_REMOVALS = 500

Gates = Mapping[str, tf.Tensor]


@dataclasses.dataclass(frozen=True)
class Attribution:
    """Importances, in the numbering of a preprocessed graph.

    Args:
      output: The class or output column explained.
      value: Its probability, or in regression its value.
      edges: By edge set, `[edges]`.
      features: By (node set, feature), `[width]` sums over the nodes.
      attention: The weights of each attention layer.
    """

    output: str
    value: float
    edges: Mapping[str, np.ndarray]
    features: Mapping[tuple[str, str], np.ndarray]
    attention: Sequence[layers.Attention]


def attribute(model: tasks.GraphModel, graph: tfgnn.GraphTensor, output: str | None) -> Attribution:
    """Gradient x input, with a gate of one as each edge's input.

    Args:
      model: For a task whose rows have scores.
      graph: An eager preprocessed graph that asks for one row.
      output: A class or output column; None for the one with the highest output.
    """
    target = model.spec.target
    if output is not None:
        check_choice("output", output, target.names)
    gates = {
        name: tf.ones(tf.shape(graph.edge_sets[name].adjacency.source))
        for name in graphs.non_auxiliary(graph.edge_sets)
    }
    with tf.GradientTape() as tape, layers.recorded_attention() as attention:
        tape.watch(gates)
        gated, nodes = _gated(model, graph, gates)
        inputs = _inputs(gated)
        values = {k: x.values if isinstance(x, tf.SparseTensor) else x for k, x in inputs.items()}
        tape.watch(values)
        outputs = model(gated, training=False)[0]
        column = int(tf.argmax(outputs)) if output is None else target.names.index(output)

        def score(outputs: tf.Tensor) -> tf.Tensor:
            others = (tf.reduce_sum(outputs) - outputs[column]) / max(len(target.names) - 1, 1)
            return outputs[column] - others if target.kind == "class" else outputs[column]

        scored = score(outputs)
    by_value, by_edge = tape.gradient(scored, [values, gates])
    if all(slope is None for slope in by_edge.values()):
        edges = _by_removal(model, graph, score)
    else:
        edges = {name: _dense(by_edge[name], gate) for name, gate in gates.items()}
    features = {
        key: _by_column(inputs[key], _dense(slope, values[key]) * values[key].numpy())
        for key, slope in by_value.items()
        if slope is not None
    }
    if nodes is not None:
        attention = [
            layers.Attention(nodes[source], nodes[end], weights)
            for source, end, weights in attention
        ]
    decoded = model.head.objective.decode(outputs[None])
    value = float(decoded.get("probabilities", outputs[None])[0, column])
    return Attribution(target.names[column], value, edges, features, attention)


def _gated(
    model: tasks.GraphModel, graph: tfgnn.GraphTensor, gates: Gates
) -> tuple[tfgnn.GraphTensor, np.ndarray | None]:
    """The graph with its gates, and the numbers of the nodes that stay if it was cut.

    Of a large graph only the edges that carry messages stay. The others act through the degrees,
    which are given as a sampler gives them.
    """
    hops = model.backbone.hops
    sets = model.head.readout_sets()
    is_small = large_graphs.total_size(graph.edge_sets) <= MANY_EDGES
    if is_small or hops is None or request_hops(model) is None:
        return _with_gates(graph, gates), None
    small, part = EdgeIndex.of(graph).around(readout_of(graph, sets), hops)
    features: dict[str, dict[str, tf.Tensor]] = {name: {} for name in part.nodes}
    for name, gate in gates.items():
        weight = graphs.edge_weight(graph.edge_sets[name])
        weight = gate if weight is None else gate * tf.cast(weight, gate.dtype)
        for tag in (tfgnn.SOURCE, tfgnn.TARGET):
            node_set = graph.edge_sets[name].adjacency.node_set_name(tag)
            degrees = _degrees(graph, name, tag, weight)
            if degrees is not None:
                features[node_set][degree_name(name, tag)] = tf.gather(
                    degrees, part.nodes[node_set]
                )
    features[graphs.READOUT] = dict(graph.node_sets[graphs.READOUT].features)
    small = graphs.with_features(small, features, context=dict(graph.context.features))
    kept = {name: tf.gather(gate, part.edges[name]) for name, gate in gates.items()}
    nodes = part.nodes[model.spec.node_set].numpy() if len(part.nodes) == 1 else None
    return _with_gates(small, kept), nodes


def _degrees(graph: tfgnn.GraphTensor, name: str, tag: int, weight: tf.Tensor) -> tf.Tensor | None:
    """The feature `degree_name`, as a function of the edges' weights."""
    edges = graphs.adjacency(graph, name, tag)
    is_within = len({*graphs.ends(graph, name)}) == 1
    if is_within and tag == tfgnn.SOURCE:
        return None
    has_no_loop = np.ones(int(edges.num_targets), np.float32)
    if is_within:
        has_no_loop[edges.target[edges.source == edges.target]] = 0
    total = tf.math.unsorted_segment_sum(weight, edges.target, edges.num_targets)
    return tf.stack([total, has_no_loop], axis=1)


def _with_gates(graph: tfgnn.GraphTensor, gates: Gates) -> tfgnn.GraphTensor:
    features = {k: {**graph.edge_sets[k].features, graphs.GATE: gate} for k, gate in gates.items()}
    return graph.replace_features(edge_sets=features)


def _inputs(graph: tfgnn.GraphTensor) -> dict[tuple[str, str], ops.States]:
    """The states of each node set, or else its dense features; and those of the row itself."""
    inputs = {}
    for name, nodes in graph.node_sets.items():
        if graphs.has_states(nodes):
            inputs[name, tfgnn.HIDDEN_STATE] = graphs.states(nodes)
            continue
        for feature, x in nodes.features.items():
            is_input = name == graphs.READOUT or not feature.startswith("tfzoo.")
            if is_input and isinstance(x, tf.Tensor) and x.dtype.is_floating:
                inputs[name, feature] = x
    return inputs


def _dense(slope: tf.Tensor | tf.IndexedSlices | None, like: tf.Tensor) -> np.ndarray:
    return tf.convert_to_tensor(tf.zeros_like(like) if slope is None else slope).numpy()


def _by_column(x: ops.States, products: np.ndarray) -> np.ndarray:
    if isinstance(x, tf.SparseTensor):
        return np.bincount(x.indices[:, 1], products, x.shape[1])
    return np.ravel(products.sum(axis=0))


def _by_removal(
    model: tasks.GraphModel, graph: tfgnn.GraphTensor, score: Callable[[tf.Tensor], tf.Tensor]
) -> dict[str, np.ndarray]:
    """How far the score falls without each of the edges nearest to the row."""
    names = graphs.non_auxiliary(graph.edge_sets)
    falls = {name: np.zeros(int(graph.edge_sets[name].total_size), np.float32) for name in names}
    hops = model.backbone.hops
    if hops == 0:
        return falls

    @tf.function(autograph=False)
    def without(graph: tfgnn.GraphTensor, removed: Gates) -> tf.Tensor:
        fewer = {name: _without_edge(graph.edge_sets[name], removed[name]) for name in names}
        with ops.forward_only():
            return score(model(graphs.with_sets(graph, edge_sets=fewer), training=False)[0])

    nothing = dict.fromkeys(names, tf.constant(-1))
    whole = without(graph, nothing)
    for name, edge in _nearest_edges(model, graph, hops or 3):
        falls[name][edge] = whole - without(graph, {**nothing, name: tf.constant(edge, tf.int32)})
    # Rounding alone moves a score this much.
    noise = 1e-6 * max(abs(float(whole)), 1)
    return {name: np.where(abs(fall) > noise, fall, 0) for name, fall in falls.items()}


def _nearest_edges(
    model: tasks.GraphModel, graph: tfgnn.GraphTensor, hops: int
) -> list[tuple[str, int]]:
    seeds = list(readout_of(graph, model.head.readout_sets()).values())
    seeds = seeds or [
        (name, tf.range(graphs.size(graph.node_sets[name])))
        for name in graphs.non_auxiliary(graph.node_sets)
    ]
    index = EdgeIndex.of(graph)
    found: dict[tuple[str, int], None] = {}
    for reach in range(1, hops + 1):
        part = index.cut([(*seed, 0) for seed in seeds], reach)
        for name, rows in part.edges.items():
            found.update(dict.fromkeys((name, row) for row in rows.numpy()[:_MOST_REMOVALS]))
    return list(found)[:_MOST_REMOVALS]


def _without_edge(edges: tfgnn.EdgeSet, edge: tf.Tensor) -> tfgnn.EdgeSet:
    kept = tf.where(tf.range(tf.size(edges.adjacency.source)) != edge)[:, 0]
    source, target = (
        (edges.adjacency.node_set_name(tag), tf.gather(edges.adjacency[tag], kept))
        for tag in (tfgnn.SOURCE, tfgnn.TARGET)
    )
    features = {name: tf.gather(values, kept) for name, values in edges.features.items()}
    return graphs.edge_set(source, target, features)
