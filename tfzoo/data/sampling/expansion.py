"""Growing a batch's graph outwards from its seeds. A node is in it once, and is expanded once."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.data.sampling.draws import Draw
from tfzoo.data.sampling.index import GraphIndex, InEdges, gather_rows
from tfzoo.graphs import hops

# For each hop, the draw of each edge set that it follows.
Plan: TypeAlias = Sequence[Mapping[str, Draw]]
# (edge set, sources, targets) -> which of these edges must not carry a message; None for none
Hidden: TypeAlias = Callable[[InEdges, tf.Tensor, tf.Tensor], tf.Tensor | None]


def expand(
    index: GraphIndex,
    plan: Plan,
    readout: Mapping[str, tuple[str, tf.Tensor]],
    seed: tf.Tensor,
    hidden: Hidden | None = None,
) -> tfgnn.GraphTensor:
    """The sampled graph around the nodes of `readout`, which it asks for.

    Args:
      index: The whole graph.
      plan: What to draw.
      readout: As `graphs.with_readout` takes it, with the whole graph's node numbers.
      seed: Two integers.
      hidden: The edges to leave out.
    """
    nothing = tf.zeros([0], tf.int32)
    nodes = dict.fromkeys(index.node_sets, nothing)

    def admit(node_set: str, found: tf.Tensor) -> tf.Tensor:
        known = tf.size(nodes[node_set])
        limit = index.sizes[node_set]
        ids = tf.concat([nodes[node_set], tf.cast(found, tf.int32)], axis=0)
        nodes[node_set], places = ops.grouping.unique(ids, limit)
        return places[known:]

    asked = {key: (name, admit(name, found)) for key, (name, found) in readout.items()}
    seeds = dict(nodes)
    expanded = dict.fromkeys(nodes, 0)
    reach = []
    parts = {name: [(nothing, nothing, nothing, tf.zeros([0]))] for name in index.edge_sets}
    streams = iter(tf.unstack(tf.random.split(seed, sum(map(len, plan)) + 1)))
    for draws in plan:
        reached = dict(nodes)
        for name, draw in draws.items():
            edges = index.edge_sets[name]
            start = expanded[edges.receiving]
            frontier = reached[edges.receiving][start:]
            drawn = draw(frontier, nodes[edges.sending], next(streams))
            ends = tf.gather(edges.source, drawn.rows), tf.gather(frontier, drawn.owner)
            is_hidden = hidden(edges, *ends) if hidden else None
            drawn = drawn if is_hidden is None else drawn.only(~is_hidden)
            senders = ends[0] if is_hidden is None else tf.gather(edges.source, drawn.rows)
            source = admit(edges.sending, senders)
            parts[name].append((drawn.rows, source, drawn.owner + start, drawn.inverse_chance))
        expanded = {name: tf.size(found) for name, found in reached.items()}
        edge_count = sum(tf.size(part[0]) for own in parts.values() for part in own)
        reach.append([sum(expanded.values()), edge_count])

    node_sets = {}
    edge_sets = {}
    context = dict(index.graph.context.features)
    features = {name: index.features(name, n) | index.degrees(name, n) for name, n in nodes.items()}
    for name, edges in index.edge_sets.items():
        rows, source, target, inverse = (
            tf.concat(p, axis=0) for p in zip(*parts[name], strict=True)
        )
        own = {key: gather_rows(values, rows) for key, values in edges.edges.features.items()}
        own[hops.INVERSE_CHANCE] = inverse
        edge_sets[name] = graphs.edge_set((edges.sending, source), (edges.receiving, target), own)
        if hidden:
            _discount(features[edges.receiving], edges, seeds[edges.receiving], hidden)
    for name, found in nodes.items():
        node_sets[name] = tfgnn.NodeSet.from_fields(sizes=tf.shape(found), features=features[name])
    if len(node_sets) == len(edge_sets) == 1:
        context[hops.HOPS] = tf.stack([[*reach, [tf.size(found), tf.size(rows)]]])
    context = tfgnn.Context.from_fields(sizes=[1], features=context)
    return graphs.with_readout(tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets), asked)


def _discount(features: dict, edges: InEdges, seeds: tf.Tensor, hidden: Hidden) -> None:
    """Takes the hidden edges out of the seeds' degrees, which would give them away."""
    rows, owner = edges.all_of(seeds)
    is_hidden = hidden(edges, tf.gather(edges.source, rows), tf.gather(seeds, owner))
    if is_hidden is not None:
        name = hops.degree_name(edges.name, tfgnn.TARGET)
        weight = 1.0 if edges.weight is None else tf.gather(edges.weight, rows)
        lost = tf.cast(is_hidden, tf.float32) * weight
        lost = tf.math.unsorted_segment_sum(lost, owner, tf.shape(features[name])[0])
        features[name] = tf.maximum(features[name] - lost[:, None] * [1.0, 0.0], 0)
