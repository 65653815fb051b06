"""Small awkward graphs, held as plain arrays so that a formula needs nothing of tfzoo."""

import dataclasses

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn
from hypothesis import strategies as st

from tfzoo import graphs, ops

WIDTH, RECEIVER_WIDTH, EDGE_WIDTH = 3, 2, 3


@dataclasses.dataclass(frozen=True)
class Case:
    x: np.ndarray
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray | None = None
    edge: np.ndarray | None = None
    # The receivers' states, if they are another node set.
    other: np.ndarray | None = None

    @property
    def receiver(self):
        return self.x if self.other is None else self.other

    def matrix(self, weighted=True):
        """`A[i, j]`: the total weight of the edges from `j` to `i`."""
        result = np.zeros((len(self.receiver), len(self.x)))
        weight = self.weight if weighted and self.weight is not None else 1
        np.add.at(result, (self.target, self.source), weight)
        return result

    def senders(self, node):
        return self.source[self.target == node]

    def replace(self, **changes):
        return dataclasses.replace(self, **changes)

    def with_edges(self, rows):
        per_edge = {k: getattr(self, k) for k in ("source", "target", "weight", "edge")}
        return self.replace(**{k: v[rows] for k, v in per_edge.items() if v is not None})

    def graph(self, dtype=tf.float64):
        def cast(value):
            return tf.cast(tf.convert_to_tensor(value), dtype)

        def nodes(x):
            features = {tfgnn.HIDDEN_STATE: cast(x)}
            return tfgnn.NodeSet.from_fields(sizes=[x.shape[0]], features=features)

        node_sets = {"nodes": nodes(self.x)}
        if self.other is not None:
            node_sets["other"] = nodes(self.other)
        on_edges = {"weight": self.weight, tfgnn.HIDDEN_STATE: self.edge}
        edges = graphs.edge_set(
            ("nodes", tf.constant(self.source, tf.int32)),
            (list(node_sets)[-1], tf.constant(self.target, tf.int32)),
            {name: cast(value) for name, value in on_edges.items() if value is not None},
        )
        return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets={"edges": edges})


def random_case(seed, nodes=6, edges=14, *, weighted=True, receivers=None, undirected=False):
    """With loops, repeats and isolated nodes, and edges in no order."""
    rng = np.random.default_rng(seed)
    edges = edges if nodes and receivers != 0 else 0
    source = rng.integers(max(nodes, 1), size=edges)
    target = rng.integers(max((nodes if receivers is None else receivers) - 1, 1), size=edges)
    case = Case(
        x=rng.normal(size=(nodes, WIDTH)),
        source=source,
        target=target,
        weight=rng.uniform(0.1, 2, edges) if weighted else None,
        edge=rng.normal(size=(edges, EDGE_WIDTH)),
        other=None if receivers is None else rng.normal(size=(receivers, RECEIVER_WIDTH)),
    )
    if undirected:
        both = case.with_edges(np.tile(np.arange(edges), 2))
        return both.replace(source=np.r_[source, target], target=np.r_[target, source])
    return case


def cases(bipartite=False, undirected=False):
    return st.builds(
        random_case,
        seed=st.integers(0, 2**16),
        nodes=st.integers(1, 9),
        edges=st.integers(0, 25),
        weighted=st.booleans(),
        receivers=st.integers(1, 6) if bipartite else st.none(),
        undirected=st.just(undirected),
    )


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=0))
    return powers / powers.sum(axis=0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def states(graph, name="nodes"):
    """Of a node set or an edge set, as a dense array."""
    return ops.to_dense(graphs.states({**graph.node_sets, **graph.edge_sets}[name])).numpy()
