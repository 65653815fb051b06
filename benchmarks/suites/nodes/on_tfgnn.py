"""TF-GNN's own layers in a bare `tf.function`, which spares them Keras's overhead.

It has no first GAT, so GATv2 stands in, and its layers take no sparse features.
"""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn
from tensorflow_gnn.models import gat_v2, gcn

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.nodes import RECIPE_EPOCHS, Shape


def _rows(x: tf.Tensor) -> Any:
    return x.shape[0] or tf.shape(x)[0]


def graph_of(x: tf.Tensor, source: tf.Tensor, target: tf.Tensor) -> tfgnn.GraphTensor:
    nodes = tfgnn.NodeSet.from_fields(sizes=[_rows(x)], features={tfgnn.HIDDEN_STATE: x})
    ends = tfgnn.Adjacency.from_indices(("nodes", source), ("nodes", target))
    edges = tfgnn.EdgeSet.from_fields(sizes=[_rows(source)], adjacency=ends)
    return tfgnn.GraphTensor.from_pieces(node_sets={"nodes": nodes}, edge_sets={"edges": edges})


class Conv(tf.keras.layers.Layer):
    """Multiplies first where the layer narrows, which TF-GNN's layers do not."""

    def __init__(self, model: str, units: int, heads: int, attention_dropout: float) -> None:
        super().__init__()
        self.model = model
        self.units = units
        self.own = tf.keras.layers.Dense(units)
        self.sent = tf.keras.layers.Dense(units, use_bias=False)
        if model == "gcn":
            self.conv = gcn.GCNConv(units, activation=None, add_self_loops=True)
        elif model == "gat":
            options = {"edge_dropout": attention_dropout, "receiver_tag": tfgnn.TARGET}
            self.conv = gat_v2.GATv2Conv(
                num_heads=heads, per_head_channels=units // heads, activation=None, **options
            )

    def call(self, x: tf.Tensor, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        if self.model == "sage":
            graph = graph_of(self.sent(x), source, target)
            sent = tfgnn.broadcast(
                graph, tfgnn.SOURCE, edge_set_name="edges", feature_name=tfgnn.HIDDEN_STATE
            )
            mean = tfgnn.pool(
                graph, tfgnn.TARGET, edge_set_name="edges", reduce_type="mean", feature_value=sent
            )
            return self.own(x) + mean
        x = self.sent(x) if self.model == "gcn" and self.units < x.shape[1] else x
        return self.conv(graph_of(x, source, target), edge_set_name="edges")


def _parts(arrays: Arrays, mode: str, model: str, shape: Shape) -> tuple[Any, Any]:
    inputs = [
        tf.constant(arrays["x"]),
        *(tf.constant(arrays[k], tf.int32) for k in ("source", "target")),
    ]
    sizes = [(shape.units, shape.heads)] * (shape.layers - 1) + [
        (int(arrays["labels"].max()) + 1, 1)
    ]
    convs = [Conv(model, *size, shape.attention_dropout) for size in sizes]
    optimizer = tf.keras.optimizers.legacy.Adam(0.01)
    rows = tf.constant(arrays["train"])
    labels = tf.constant(arrays["labels"][arrays["train"]])
    traced = tf.function(jit_compile=mode == "xla")

    def forward(x: tf.Tensor, source: tf.Tensor, target: tf.Tensor, training: bool) -> tf.Tensor:
        for depth, conv in enumerate(convs):
            x = (tf.nn.elu if model == "gat" else tf.nn.relu)(x) if depth else x
            rate = shape.dropout if depth else shape.input_dropout
            x = conv(
                tf.nn.dropout(x, rate) if training and rate else x,
                source,
                target,
                training=training,
            )
        return x

    @traced
    def train(x: tf.Tensor, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = tf.gather(forward(x, source, target, True), rows)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.minimize(loss, list(tape.watched_variables()), tape=tape)
        return loss

    infer = traced(lambda x, source, target: forward(x, source, target, False))
    return lambda: train(*inputs), lambda: infer(*inputs)


def step(arrays: Arrays, mode: str, **options: Any) -> Work:
    return looped(_parts(arrays, mode, **options)[0])


def predict(arrays: Arrays, mode: str, **options: Any) -> Work:
    return looped(_parts(arrays, mode, **options)[1])


def training(arrays: Arrays, mode: str, **options: Any) -> Work:
    train, infer = _parts(arrays, mode, **options)
    rows = arrays["validation"]

    def run() -> None:
        for _ in range(RECIPE_EPOCHS):
            train()
            (infer().numpy()[rows].argmax(1) == arrays["labels"][rows]).mean()

    return looped(run)
