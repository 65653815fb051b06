"""TF-GNN's in-memory sampler, which makes a subgraph for each seed."""

import tensorflow as tf
import tensorflow_gnn as tfgnn
from tensorflow_gnn.experimental import sampler

import benchmarks.suites.nodes.on_tfgnn as nodes
from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.sampling import BATCH, EPOCH_SEEDS, FANOUTS, UNITS
from benchmarks.tf_tools import drawing


def _batches(arrays: Arrays) -> tf.data.Dataset:
    # Its edges point away from the seed.
    ends = (tf.constant(arrays[end], tf.int32) for end in ("target", "source"))
    graph = nodes.graph_of(tf.constant(arrays["x"]), *ends)
    schema = tfgnn.create_schema_pb_from_graph_spec(graph)
    step = tfgnn.sampler.SamplingSpecBuilder(
        schema, tfgnn.sampler.SamplingStrategy.RANDOM_UNIFORM
    ).seed("nodes")
    for fanout in FANOUTS:
        step = step.sample(fanout, "edges")
    model = sampler.create_sampling_model_from_spec(
        schema,
        step.build(),
        lambda op: sampler.InMemUniformEdgesSampler.from_graph_tensor(
            graph, "edges", sample_size=op.sample_size, name=f"hop_{op.sample_size}"
        ),
        lambda name: sampler.InMemIndexToFeaturesAccessor.from_graph_tensor(graph, name),
        seed_node_dtype=tf.int32,
    )

    def example(seeds: tf.Tensor) -> tuple:
        rows = tf.RaggedTensor.from_row_lengths(seeds, tf.ones_like(seeds, tf.int64))
        return model(rows).merge_batch_to_components(), tf.gather(arrays["labels"], seeds)

    seeds = tf.data.Dataset.from_tensor_slices(arrays["train"][:EPOCH_SEEDS].astype("int32"))
    batches = seeds.shuffle(EPOCH_SEEDS).batch(BATCH).repeat()
    return batches.map(example, tf.data.AUTOTUNE).prefetch(1)


def sample(arrays: Arrays, mode: str) -> Work:
    return drawing(_batches(arrays), mode)


def epoch(arrays: Arrays, mode: str) -> Work:
    first, second = (
        nodes.Conv("sage", units, 1, 0) for units in (UNITS, int(arrays["labels"].max()) + 1)
    )
    optimizer = tf.keras.optimizers.legacy.Adam(0.01)
    batches = iter(_batches(arrays))

    @tf.function
    def step() -> None:
        graph, labels = next(batches)
        own = graph.node_sets["nodes"]
        edges = graph.edge_sets["edges"].adjacency
        with tf.GradientTape() as tape:
            hidden = tf.nn.relu(first(own[tfgnn.HIDDEN_STATE], edges.target, edges.source))
            logits = second(tf.nn.dropout(hidden, 0.5), edges.target, edges.source)
            logits = tf.gather(logits, tf.cumsum(own.sizes, exclusive=True))
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.minimize(loss, list(tape.watched_variables()), tape=tape)

    return lambda epochs: looped(step)(epochs * EPOCH_SEEDS // BATCH)
