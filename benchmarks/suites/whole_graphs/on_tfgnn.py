"""GIN from TF-GNN's broadcast and pool, on parsed graphs that tf.data batches and merges."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.whole_graphs import BATCH_SIZE, DEPTH, UNITS, each_graph


def _examples(arrays: Arrays) -> tf.data.Dataset:
    def graph(x: tf.Tensor, edges: tf.Tensor, label: tf.Tensor) -> tuple:
        x = tf.ensure_shape(x, [None, arrays["x"].shape[1]])
        edges = tf.ensure_shape(edges, [2, None])
        nodes = tfgnn.NodeSet.from_fields(sizes=tf.shape(x)[:1], features={"x": x})
        ends = tfgnn.Adjacency.from_indices(("nodes", edges[0]), ("nodes", edges[1]))
        links = tfgnn.EdgeSet.from_fields(sizes=tf.shape(edges)[1:], adjacency=ends)
        return tfgnn.GraphTensor.from_pieces(None, {"nodes": nodes}, {"edges": links}), label

    each = [(x, edges.astype(np.int32), label) for x, edges, label in each_graph(arrays)]
    graphs = tf.data.Dataset.from_generator(lambda: each, (tf.float32, tf.int32, tf.int32))
    batches = graphs.map(graph).cache().shuffle(len(each)).batch(BATCH_SIZE)
    return batches.map(lambda batch, labels: (batch.merge_batch_to_components(), labels)).prefetch(
        2
    )


def epoch(arrays: Arrays, mode: str, model: str) -> Work:
    keras = tf.keras.layers
    examples = _examples(arrays)

    def block() -> list:
        return [keras.Dense(UNITS, use_bias=False), keras.BatchNormalization(), keras.ReLU()]

    mlps = [tf.keras.Sequential(block() + block()) for _ in range(DEPTH)]
    head = tf.keras.Sequential([keras.Dense(UNITS, "relu"), keras.Dense(2)])
    optimizer = tf.keras.optimizers.legacy.Adam(0.01)

    @tf.function(input_signature=examples.element_spec)
    def step(graph: tfgnn.GraphTensor, labels: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            states = [graph.node_sets["nodes"]["x"]]
            for mlp in mlps:
                sent = tfgnn.broadcast_node_to_edges(
                    graph, "edges", tfgnn.SOURCE, feature_value=states[-1]
                )
                received = tfgnn.pool_edges_to_node(
                    graph, "edges", tfgnn.TARGET, feature_value=sent
                )
                states.append(mlp(states[-1] + received, training=True))
            rows = [tfgnn.pool_nodes_to_context(graph, "nodes", feature_value=x) for x in states]
            logits = head(tf.concat(rows, 1))
            labels = tf.reshape(labels, [-1])
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.minimize(loss, list(tape.watched_variables()), tape=tape)

    return looped(lambda: [step(*example) for example in examples])
