import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.layers.cases import random_case
from tests.problems.temporal import rewiring
from tests.support import assert_close
from tfzoo import graphs
from tfzoo.data.problems.snapshots import snapshot_data
from tfzoo.graphs.temporal.snapshots import sequence_graph
from tfzoo.models.snapshot_gru import SnapshotGRU


def test_changing_edges_beat_a_frozen_graph():
    accuracy = {}
    for frozen in (False, True):
        data = snapshot_data(*rewiring(100, frozen=frozen), steps=2)
        model = tfzoo.create_model("snapshot_gru", data, units=8, learning_rate=0.03)
        model.fit(data.train, epochs=15, verbose=0)
        accuracy[frozen] = data.score(model, "test")["accuracy"]
    assert accuracy[False] > 0.95 and accuracy[True] < 0.7


@pytest.mark.parametrize("conv", tfzoo.layers.CONVS)
def test_any_convolution_sees_each_snapshot_in_turn(conv):
    cases = [
        random_case(seed, edges=count, undirected=True) for seed, count in enumerate([5, 0, 3])
    ]
    snapshots = [case.graph(np.float32) for case in cases]
    network = SnapshotGRU(conv, units=4)
    both = graphs.merge([sequence_graph(snapshots[::-1]), sequence_graph(snapshots)])
    result, state = network(both).node_sets["nodes"][tfgnn.HIDDEN_STATE], tf.zeros([6, 4])
    for case in cases:
        message = network.convs[0](case.replace(x=np.c_[case.x, state]).graph(np.float32))
        state, _ = network.cell(np.c_[case.x, message].astype("f"), [state])
    assert_close(result[6:], state, 1e-4)


def test_examples_hold_the_latest_snapshots_and_parts_follow_in_time():
    snapshots, labels = rewiring(10)
    labels = labels.astype(float)
    labels[8, 1:] = np.nan
    data = snapshot_data(snapshots, labels, steps=3, kind="class")
    times = [np.unique(rows // 12).tolist() for rows in vars(data.split).values()]
    assert times == [[2, 3, 4, 5], [6, 7], [8, 9]]
    ((graph, given, _),) = data.test
    assert_close(given, np.r_[labels[8, :1], labels[9]])
    model = tfzoo.create_model("snapshot_gru", data, units=4)
    alone = [model(sequence_graph(snapshots[t - 2 : t + 1])) for t in (8, 9)]
    assert_close(model(graph), np.r_[alone[0][:1], alone[1]])


def test_separate_sequences_make_a_graph_task():
    sequences = [sequence_graph(rewiring(2, nodes=3 + seed, seed=seed)[0]) for seed in range(6)]
    data = tfzoo.data.graph_data(sequences, [0, 1] * 3)
    model = tfzoo.create_model("snapshot_gru", data, units=4, depth=1)
    assert_close(model(next(iter(data.test))[0])[:1], model(sequences[data.split.test[0]]), 1e-4)


def test_mistakes_are_named():
    snapshots, labels = rewiring(10)
    with pytest.raises(tfzoo.InputError, match="Snapshot 10 has 3 nodes"):
        sequence_graph(snapshots + rewiring(1, nodes=3)[0])
    with pytest.raises(tfzoo.InputError, match=r"shape \(10, 12\)"):
        snapshot_data(snapshots, labels[1:])
    with pytest.raises(tfzoo.InputError, match="reads snapshots"):
        SnapshotGRU("gcn")(snapshots[0])
