import numpy as np
import pandas as pd

import tfzoo
from tests.problems import Problem
from tests.problems.nodes import node_problem, seed_row
from tfzoo import graphs
from tfzoo.data.problems.forecast.data import forecast_data
from tfzoo.data.problems.skeleton import skeleton_data
from tfzoo.data.problems.snapshots import snapshot_data
from tfzoo.graphs.temporal.skeletons import sequences_graph
from tfzoo.graphs.temporal.snapshots import sequence_graph

BONES = [(0, 1), (1, 2), (1, 3), (3, 4)]


def ring_readings(length=120, sensors=5, seed=0):
    """(readings, source, target): each sensor reads what the one before it just did, and noise."""
    rng, target = np.random.default_rng(seed), np.arange(sensors)
    readings = rng.normal(size=(length, sensors))
    for time in range(1, length):
        readings[time] = 0.95 * np.roll(readings[time - 1], 1) + 0.3 * readings[time]
    return 50 + 10 * readings, np.roll(target, 1), target


def forecast_problem(length=120, **options):
    readings, source, target = ring_readings(length)
    readings[7, 2] = readings[-1, 0] = np.nan
    times = pd.date_range("2024-01-01", periods=length, freq="h")
    options = {"steps": 5, "horizon": 2, **options}
    return forecast_data(readings, source, target, 1.0 + source, times=times, **options)


def waves(count=24, seed=0):
    """(sequences, labels): joint 2 or joint 4 of a small skeleton swings, for 6 to 13 frames."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    pose = np.array([[0, 2], [0, 1], [-1, 1], [1, 0], [2, 0]])
    sequences = [pose + rng.normal(0, 0.05, (rng.integers(6, 14), 5, 2)) for _ in labels]
    for frames, label in zip(sequences, labels, strict=True):
        frames[:, 2 + 2 * label, 1] += np.sin(np.arange(len(frames)))
    return sequences, np.array(["left", "right"])[labels]


def skeleton_problem():
    sequences, labels = waves()
    return skeleton_data(sequences, BONES, labels, batch_size=8)


def rewiring(length=60, nodes=12, frozen=False, seed=0):
    """(snapshots, labels): the sign that a node's sender was itself sent one snapshot earlier."""
    rng, target = np.random.default_rng(seed), np.arange(nodes)
    x = rng.choice([-1.0, 1.0], (length, nodes))
    senders = np.array([rng.permutation(nodes) for _ in x])
    received = np.take_along_axis(x, senders, axis=1)
    labels = np.take_along_axis(np.roll(received, 1, axis=0), senders, axis=1) > 0
    snapshots = [tfzoo.graph(x[t], senders[0 if frozen else t], target) for t in range(length)]
    return snapshots, labels.astype(int)


def first_sequence(data):
    return sequence_graph(rewiring()[0][: data.steps])


PROBLEMS = {
    "diffusion": Problem(node_problem, {"diffusion": {"units": 8}}, row=seed_row),
    "forecast": Problem(
        forecast_problem,
        {"dcrnn": {"units": 4, "hops": 1}, "stgcn": {"units": 4, "graph_units": 4, "depth": 1}},
        row=lambda data: data.graph,
    ),
    "skeleton": Problem(
        skeleton_problem,
        {"st_gcn": {"units": [4, 8], "kernel_size": 3}},
        row=lambda data: sequences_graph(waves(1)[0]),
    ),
    "snapshots": Problem(
        lambda: snapshot_data(*rewiring(20), steps=2),
        {"snapshot_gru": {"units": 4, "conv": "gcn"}},
        request=first_sequence,
        row=lambda data: graphs.with_readout(first_sequence(data), {"seed": ("nodes", [2])}),
    ),
}
