"""Classes or values for edges."""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.graphs.edge_rows import EDGE_STATE, asked_pairs, edge_rows
from tfzoo.layers.decoders import PairDecoder
from tfzoo.tasks.heads.pairs import PairHead
from tfzoo.tasks.registry import TASKS, Task


class EdgeHead(PairHead):
    """A row for each pair that is asked for, or for every edge of a graph that names no pairs.

    An MLP reads both ends and the edge's own features; see `graphs.edge_rows`.

    Args:
      spec: From `edge_data`.
      embedding_units: The width of the nodes' final states, and of the MLP.
      **kwargs: For the Keras layer.
    """

    def __init__(self, spec: graphs.DataSpec, *, embedding_units: int = 64, **kwargs: Any) -> None:
        super().__init__(spec, embedding_units=embedding_units, **kwargs)
        self.decoder = PairDecoder(
            "mlp",
            embedding_units,
            outputs=self.objective.width,
            symmetric=self.relation.undirected,
            dtype=self.dtype_policy,
        )

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        graph = edge_rows(graph, self.relation.edge_set, self.relation.undirected)
        rows = graph.node_sets[graphs.READOUT]
        features = graphs.states(rows, EDGE_STATE) if graphs.has_states(rows, EDGE_STATE) else None
        return self.decoder(self.states(graph), asked_pairs(graph), features)

    def real_rows(self, graph: tfgnn.GraphTensor) -> tf.Tensor | None:
        if graphs.READOUT in graph.node_sets:
            return super().real_rows(graph)
        return graphs.real_mask(graph, graph.edge_sets[self.relation.edge_set])


TASKS["edge"] = Task(
    EdgeHead,
    rows="pair",
    output_weights=r"head\.decoder\.mlp\.last\.",
    rows_are_edges=True,
    explainable=True,
)
