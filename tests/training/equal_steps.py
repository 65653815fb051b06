"""Five graphs in global batches of four. As a script, it is one worker."""

import sys

import numpy as np
import tensorflow as tf

import tfzoo
from tests.layers.cases import random_case
from tfzoo.training import strategies


def trained(strategy):
    cases = [random_case(seed, nodes=3 + seed).graph(tf.float32) for seed in range(6)]
    split = tfzoo.data.Split(np.arange(5), [5], [])
    size = 4 // strategy.num_replicas_in_sync
    data = tfzoo.data.graph_data(cases, [0, 1, 1, 0, 1, 0], split, batch_size=size)
    with strategy.scope():
        model = tfzoo.create_model("gcn", data, units=4, head_units=4, norm=None, weight_decay=0.1)
        model.compile(tf.keras.optimizers.legacy.SGD(0.1))
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(0, 0.5, weight.shape) for weight in model.get_weights()])
    examples = data.examples(split.train)
    history = model.fit(examples, validation_data=examples, epochs=3, verbose=0).history
    scores = model.evaluate(examples, verbose=0)
    return {**history, **{k: w.numpy() for k, w in model.named_weights().items()}, "scores": scores}


if __name__ == "__main__":
    cluster = strategies.join_cluster("multi_worker")
    np.savez(f"{sys.argv[1]}/{cluster.cluster_resolver.task_id}.npz", **trained(cluster))
    strategies.highest(cluster, 0)
