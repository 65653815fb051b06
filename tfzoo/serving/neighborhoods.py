"""The exact part of a graph that some rows' results depend on, cut with TensorFlow ops."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops, tasks
from tfzoo.data.sampling.index import gather_rows

Rows = Mapping[str, tf.Tensor]

_ENDS = (tfgnn.SOURCE, tfgnn.TARGET)
# So many nodes stand for all outer ones. With one, a layer that loops over edges would crawl.
_STAND_INS = 64


def request_hops(model: tasks.GraphModel) -> int | None:
    """How many hops around its rows a request must hold; None if it needs the whole graph.

    That is at least one more than the layers go, as they may read their last nodes' degrees.

    Args:
      model: From `create_model` or `load_model`.

    Example:
      >>> model = tfzoo.create_model("gcn", tfzoo.load_dataset("karate"), depth=2)
      >>> tfzoo.serving.request_hops(model)
      3
    """
    spec = model.spec
    layers = model.backbone.hops
    steps = [graphs.TRANSFORMS[step["name"]].hops for step in spec.transforms]
    is_on_nodes = tasks.TASKS[spec.task].rows in ("node", "pair")
    if layers is None or None in steps or not is_on_nodes or spec.schema.context.features:
        return None
    return layers + max([1, *filter(None, steps)])


class Neighborhood(NamedTuple):
    """A part of a graph, whose nodes and edges keep their order.

    Args:
      graph: The part, without a readout.
      nodes: By node set, the `[nodes]` ascending numbers in the whole graph.
      edges: The same by edge set.
      distances: By node set, the `[nodes]` hops from the nearest seed.
    """

    graph: tfgnn.GraphTensor
    nodes: Rows
    edges: Rows
    distances: Rows

    def positions(self, node_set: str, nodes: tf.Tensor) -> tf.Tensor:
        """The numbers in the part of some of its nodes.

        Args:
          node_set: Their set's name.
          nodes: `[nodes]` numbers in the whole graph.
        """
        return tf.searchsorted(self.nodes[node_set], nodes)


class EdgeIndex(NamedTuple):
    """A graph, and each node's edges, so that a cut takes time in proportion to its own size.

    Args:
      graph: The whole graph.
      incident: By edge set, the `[nodes, (edges)]` edge numbers of each source and of each target.
    """

    graph: tfgnn.GraphTensor
    incident: Mapping[str, Sequence[tf.RaggedTensor]]

    @classmethod
    def of(cls, graph: tfgnn.GraphTensor) -> "EdgeIndex":
        """Indexes a graph, in linear time.

        Args:
          graph: An eager graph.
        """

        def by_node(edges: ops.Adjacency) -> tf.RaggedTensor:
            ends = ops.in_range(edges.target, edges.num_targets, "An edge's end")
            numbers = tf.range(tf.size(ends))
            rows, counts = ops.grouping.grouped(ends, int(edges.num_targets), numbers)
            return tf.RaggedTensor.from_row_lengths(rows, counts, validate=False)

        incident = {
            name: [by_node(graphs.adjacency(graph, name, tag)) for tag in _ENDS]
            for name in graphs.non_auxiliary(graph.edge_sets)
        }
        return cls(graph, incident)

    def cut(self, seeds: Sequence[tuple[str, tf.Tensor, int]], hops: int) -> Neighborhood:
        """The nodes within `hops` of the seeds, either way along edges, and the edges on the way.

        Args:
          seeds: (node set, `[nodes]` numbers, the hops that count as gone already).
          hops: Nodes nearer than this keep all their edges.
        """
        nothing = tf.zeros([0], tf.int32)
        reached = dict.fromkeys(graphs.non_auxiliary(self.graph.node_sets), nothing)
        distances = {name: [nothing] for name in reached}
        found = {name: [nothing] for name in self.incident}
        frontier: dict[str, tf.Tensor] = {}
        for hop in range(hops + 1):
            arriving = [(name, nodes) for name, nodes, start in seeds if start == hop]
            for name, by_end in self.incident.items():
                adjacency = self.graph.edge_sets[name].adjacency
                for tag, edges_of in zip(_ENDS, by_end, strict=True):
                    if adjacency.node_set_name(tag) in frontier:
                        rows = gather_rows(edges_of, frontier[adjacency.node_set_name(tag)]).values
                        found[name].append(rows)
                        far = tfgnn.reverse_tag(tag)
                        ends = tf.gather(adjacency[far], rows)
                        arriving.append((adjacency.node_set_name(far), ends))
            frontier = {}
            for name, before in reached.items():
                if new := [tf.cast(nodes, tf.int32) for own, nodes in arriving if own == name]:
                    reached[name] = tf.unique(tf.concat([before, *new], axis=0)).y
                    frontier[name] = reached[name][tf.size(before) :]
                    distances[name].append(tf.fill(tf.shape(frontier[name]), hop))
        order = {name: _ascending(nodes) for name, nodes in reached.items()}
        nodes = {name: tf.gather(reached[name], at) for name, at in order.items()}
        distinct = {name: tf.unique(tf.concat(rows, axis=0)).y for name, rows in found.items()}
        edges = {name: tf.gather(rows, _ascending(rows)) for name, rows in distinct.items()}
        sorted_distances = {
            name: tf.gather(tf.concat(distances[name], axis=0), at) for name, at in order.items()
        }
        return Neighborhood(self._subgraph(nodes, edges), nodes, edges, sorted_distances)

    def around(
        self, readout: Mapping[str, tuple[str, tf.Tensor]], hops: int
    ) -> tuple[tfgnn.GraphTensor, Neighborhood]:
        """The graph that asks for these rows and holds only what they need, and where it lies.

        Args:
          readout: As `graphs.with_readout` takes it.
          hops: Such as `request_hops`.
        """
        part = self.cut([(name, nodes, 0) for name, nodes in readout.values()], hops)
        rows = {key: (name, part.positions(name, nodes)) for key, (name, nodes) in readout.items()}
        return graphs.with_readout(part.graph, rows), part

    def _subgraph(self, nodes: Rows, edges: Rows) -> tfgnn.GraphTensor:
        node_sets = {name: _some_nodes(self.graph.node_sets[name], nodes[name]) for name in nodes}
        edge_sets = {}
        for name, rows in edges.items():
            whole = self.graph.edge_sets[name]
            source, target = (
                (own, tf.searchsorted(nodes[own], tf.cast(tf.gather(index, rows), tf.int32)))
                for own, index in map(whole.adjacency.get_indices_dict().get, _ENDS)
            )
            features = {key: gather_rows(values, rows) for key, values in whole.features.items()}
            edge_sets[name] = graphs.edge_set(source, target, features)
        return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets)


def readout_of(
    graph: tfgnn.GraphTensor, node_sets: Mapping[str, str]
) -> dict[str, tuple[str, tf.Tensor]]:
    """The rows that a graph asks for, as `graphs.with_readout` takes them.

    Args:
      graph: With a readout.
      node_sets: The node set of each readout key.
    """
    return {key: (name, graphs.readout_nodes(graph, key)) for key, name in node_sets.items()}


def without_outer_nodes(graph: tfgnn.GraphTensor, is_inner: Rows) -> tfgnn.GraphTensor:
    """A few stand-ins in place of all outer nodes. Edges stay, so the inner keep their degrees.

    Args:
      graph: One graph.
      is_inner: By node set, a `[nodes]` mask.
    """
    node_sets = {}
    numbers = {}
    for name, inner in is_inner.items():
        rank = tf.cumsum(tf.cast(~inner, tf.int32), exclusive=True)
        is_kept = inner | (rank < _STAND_INS)
        number = tf.cumsum(tf.cast(is_kept, tf.int32), exclusive=True)
        stand_ins = tf.pad(tf.gather(number, tf.where(is_kept & ~inner)[:, 0]), [[0, 1]])
        numbers[name] = tf.where(inner, number, tf.gather(stand_ins, rank % _STAND_INS))
        node_sets[name] = _some_nodes(graph.node_sets[name], tf.where(is_kept)[:, 0])
    edge_sets = {}
    for name, edges in graph.edge_sets.items():
        source, target = (
            (own, tf.gather(numbers[own], index) if own in numbers else index)
            for own, index in map(edges.adjacency.get_indices_dict().get, _ENDS)
        )
        edge_sets[name] = graphs.edge_set(source, target, edges.features)
    return graphs.with_sets(graph, node_sets, edge_sets)


def _some_nodes(nodes: tfgnn.NodeSet, rows: tf.Tensor) -> tfgnn.NodeSet:
    features = {name: gather_rows(values, rows) for name, values in nodes.features.items()}
    return tfgnn.NodeSet.from_fields(sizes=tf.stack([tf.size(rows)]), features=features)


def _ascending(numbers: tf.Tensor) -> tf.Tensor:
    return tf.math.top_k(-numbers, tf.size(numbers)).indices
