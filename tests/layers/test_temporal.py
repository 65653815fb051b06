"""The layers for time, each against its paper's formula in NumPy."""

import numpy as np
import pytest
import tensorflow as tf

import tfzoo
from tests.layers.cases import random_case, sigmoid
from tests.layers.formulas.diffusion import diffused
from tests.support import assert_close
from tfzoo.graphs.temporal.skeletons import Skeleton
from tfzoo.layers.temporal.diffusion_gru import DiffusionGRUCell
from tfzoo.layers.temporal.gated_conv import GatedTemporalConv
from tfzoo.layers.temporal.partitioned_conv import PartitionedConv

# A triangle with a tail, so that joints 1 and 2 are equally far from joint 0.
BONES = [(0, 1), (0, 2), (1, 2), (2, 3)]
HOPS_FROM_0 = np.array([0, 1, 1, 2])


def randomized(layer):
    rng = np.random.default_rng(1)
    for weight in layer.trainable_weights:
        weight.assign(rng.normal(0, 0.5, weight.shape))
    return layer


def gru_step(cell, case, x, h):
    """On `[..., nodes, width]`."""
    terms = diffused(case, np.concatenate([x, h], -1), cell.hops)
    r, u = np.split(sigmoid(terms @ cell.gate_kernel.numpy() + cell.gate_bias.numpy()), 2, -1)
    terms = diffused(case, np.concatenate([x, r * h], -1), cell.hops)
    return u * h + (1 - u) * np.tanh(terms @ cell.kernel.numpy() + cell.bias.numpy())


def gated(layer, x):
    """On `[..., steps, width]`."""
    spans = np.lib.stride_tricks.sliding_window_view(x, layer.kernel_size, axis=-2)
    p, q = (np.einsum("...wk,kwu->...u", spans, k[0]) for k in (layer.kernel, layer.gate_kernel))
    latest = spans[..., -1] @ np.eye(x.shape[-1], layer.units)
    return (p + layer.bias.numpy() + latest) * sigmoid(q + layer.gate_bias.numpy())


@pytest.mark.parametrize(("nodes", "batch"), [(6, 1), (70, 3)])
def test_the_cell_runs_in_a_keras_rnn(nodes, batch):
    case = random_case(0, nodes, 2 * nodes)
    x = np.random.default_rng(0).normal(size=(nodes, batch, 4, 2)).astype(np.float32)
    rnn, rows = tf.keras.layers.RNN(DiffusionGRUCell(3)), x.reshape(-1, 4, 2)
    rnn(rows, constants=rnn.cell.constants(case.graph(tf.float32)))
    cell, h = randomized(rnn.cell), np.zeros((batch, nodes, 3))
    for now in x.transpose(2, 1, 0, 3):
        h = gru_step(cell, case, now, h)
    run = tf.function(lambda graph: rnn(rows, constants=cell.constants(graph)), autograph=False)
    assert_close(run(case.graph(tf.float32)), h.transpose(1, 0, 2).reshape(-1, 3), 1e-4)
    with pytest.raises(tfzoo.InputError, match="constants"):
        tf.keras.layers.RNN(DiffusionGRUCell(3))(rows)


@pytest.mark.parametrize("units", [2, 5])
def test_the_gated_convolution(units):
    x = np.random.default_rng(0).normal(size=(4, 2, 6, 3)).astype(np.float32)
    layer = GatedTemporalConv(units)
    layer(x)
    assert_close(randomized(layer)(x), gated(layer, x), 1e-4)


@pytest.mark.parametrize("partition", ["uniform", "distance", "spatial"])
def test_the_partitioned_convolution(partition):
    x = np.random.default_rng(0).normal(size=(4, 2, 3, 2)).astype(np.float32)
    layer = PartitionedConv(3, BONES, partition=partition, centre=0)
    layer(x)
    importance, expected = iter(randomized(layer).importance.numpy()), np.zeros((4, 2, 3, 3))
    for i in range(4):
        near = [j for j in range(4) if i == j or (i, j) in BONES or (j, i) in BONES]
        subsets = {
            "uniform": [0] * len(near),
            "distance": [int(j != i) for j in near],
            "spatial": [{0: 0, -1: 1, 1: 2}[HOPS_FROM_0[j] - HOPS_FROM_0[i]] for j in near],
        }[partition]
        for j, subset in zip(near, subsets, strict=True):
            expected[i] += next(importance) / subsets.count(subset) * x[j] @ layer.kernels[subset]
    assert_close(layer(x), expected, 1e-4)
    copy = PartitionedConv.from_config(layer.get_config())
    copy(x)
    copy.set_weights(layer.get_weights())
    assert_close(copy(x), expected, 1e-4)


def test_each_part_of_a_skeleton_has_a_centre():
    skeleton = Skeleton(9, [(0, 1), (1, 2), (2, 3), (3, 4), (5, 6), (6, 7)])
    assert skeleton.depth.tolist() == [2, 1, 0, 1, 2, 1, 0, 1, 0]
    assert skeleton.parents.tolist() == [1, 2, 2, 2, 3, 6, 6, 6, 8]
    with pytest.raises(tfzoo.InputError, match=r"count from 0.* is 3"):
        Skeleton(3, [(1, 2), (2, 3)])
