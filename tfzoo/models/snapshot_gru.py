"""Any convolution with a recurrent state, for graphs whose edges change."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import InputError, check_at_least, check_rate, choose
from tfzoo.graphs.temporal import snapshots
from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import EMBEDDING


class SnapshotGRU(layers.Layer):
    """Reads a `graphs.sequence_graph`, and gives each node its state after the last snapshot.

        m_t = convs([x_t, h_t-1], edges_t)
        h_t = GRU([x_t, m_t], h_t-1)

    As in Seo et al. 2018 the state itself is sent along the edges, so what a node knows travels
    along paths that form one edge at a time. Here the convolution is shared by all gates.

    `[nodes, steps, width]` states become `[nodes, units]`, or `[nodes, output_units]`.

    Args:
      conv: A name in `layers.CONVS`.
      output_units: The width of a final linear result. None ends on the state.
      units: The width of the state.
      depth: Convolutions in each snapshot.
      dropout: On the last state.
      conv_options: For every convolution.

    Example:
      >>> snapshots = [tfzoo.graph(np.eye(3), [0], [1]), tfzoo.graph(np.eye(3), [1], [2])]
      >>> result = tfzoo.models.SnapshotGRU("sage", units=8)(tfzoo.graphs.sequence_graph(snapshots))
      >>> result.node_sets["nodes"]["hidden_state"].shape
      TensorShape([3, 8])
    """

    # It reads whole graphs, so it cannot be sampled.
    hops = None

    def __init__(
        self,
        conv: str,
        *,
        output_units: int | None = None,
        units: int = 32,
        depth: int = 1,
        dropout: float = 0.0,
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units, depth=depth)
        check_rate(dropout=dropout)
        entry = choose("convolution", conv, layers.CONVS)
        policy = self.dtype_policy
        options = {"activation": "relu", **(conv_options or {}), "dtype": policy}
        self.convs = [entry.create(units, **options) for _ in range(depth)]
        self.cell = tf.keras.layers.GRUCell(units, dtype=policy)
        self.dropout = dropout
        self.output_linear = layers.Linear(output_units, dtype=policy) if output_units else None

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        node_set, edge_set = graphs.only_sets(graph, "This model")
        x = graphs.states(graph.node_sets[node_set])
        steps = graph.edge_sets[edge_set].features.get(snapshots.STEP)
        if steps is None or x.shape.rank != 3:
            raise InputError(
                "This model reads snapshots: see `snapshot_data` and `sequence_graph`."
            )
        if ops.in_xla():
            raise InputError("Each snapshot has its own number of edges, so XLA cannot run this.")
        is_valid = tf.reduce_all((steps >= 0) & (steps < x.shape[1]))
        x = ops.checked(x, is_valid, "An edge's step must be at least 0 and below", x.shape[1])
        state = tf.zeros([ops.rows(x), self.cell.units], self.compute_dtype)
        for step, now in enumerate(tf.unstack(tf.cast(x, self.compute_dtype), axis=1)):
            message = tf.concat([now, state], axis=1)
            inputs = self.convs[0].read(snapshots.snapshot_at(graph, step, message), edge_set)
            for conv in self.convs:
                message = conv.run(inputs.with_states(message), training)
            state, _ = self.cell(tf.concat([now, message], axis=1), [state])
        result = ops.dropout(state, self.dropout) if training else state
        result = self.output_linear(result) if self.output_linear else result
        features = {EMBEDDING: state, tfgnn.HIDDEN_STATE: result}
        return graphs.with_features(graph, {node_set: features})


PRESETS["snapshot_gru"] = ModelEntry(SnapshotGRU, {"conv": "sage", "depth": 1}, ("node", "graph"))
