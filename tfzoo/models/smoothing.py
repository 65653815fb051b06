"""Oversmoothing: how alike the states of neighbours become, layer by layer."""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError
from tfzoo.models.stack import Stack
from tfzoo.ops.pairs import pair_dots


def dirichlet_energy(graph: tfgnn.GraphTensor, states: Any, *, by_degree: bool = True) -> float:
    """How much neighbours' states differ, whatever their scale; 0 once they have collapsed.

        E = 1/2 sum_(j -> i) w_ij |x_i / s_i - x_j / s_j|^2 / sum_i |x_i|^2

    Args:
      graph: With one node set and one edge set.
      states: `[nodes, width]`.
      by_degree: `s_i` is the root of the degree with a self-loop, as in Cai and Wang 2020, which
        suits GCN's family. Otherwise it is the root of the mean such degree, which suits layers
        that take a mean and so tend to a constant.

    Example:
      >>> pair = tfzoo.graph(np.ones(2), [0, 1], [1, 0])
      >>> tfzoo.models.dirichlet_energy(pair, np.ones((2, 4)))
      0.0
    """
    edge_set = graphs.only_sets(graph, "The Dirichlet energy")[1]
    edges = graphs.adjacency(graph, edge_set)
    x = tf.cast(ops.to_dense(states), tf.float64)
    if x.shape[0] != edges.num_targets:
        raise InputError(f"There are {x.shape[0]} states for {int(edges.num_targets)} nodes.")
    weight = graphs.edge_weight(graph.edge_sets[edge_set])
    weight = edges.ones(x.dtype) if weight is None else tf.cast(weight, x.dtype)
    degree = edges.pool(weight) + tf.cast(edges.lacks_self_loop(), x.dtype)
    scaled = x * tf.math.rsqrt(degree[:, None] if by_degree else tf.reduce_mean(degree))
    norms = tf.reduce_sum(tf.square(scaled), axis=1)
    distances = tf.gather(norms, edges.source) + tf.gather(norms, edges.target)
    distances -= 2 * pair_dots(scaled, edges.target, scaled, edges.source)
    energy = tf.reduce_sum(weight * tf.maximum(distances, 0)) / 2
    return float(tf.math.divide_no_nan(energy, tf.reduce_sum(tf.square(x))))


def energy_by_depth(model: Any, graph: tfgnn.GraphTensor, *, by_degree: bool = True) -> list[float]:
    """The `dirichlet_energy` of the first convolution's input, and then after each convolution.

    Args:
      model: A `Stack`, or a model from `create_model` whose backbone is one; trained or not.
      graph: As the model takes it.
      by_degree: See `dirichlet_energy`.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> len(tfzoo.models.energy_by_depth(tfzoo.create_model("gcn", data, depth=4), data.graph))
      5
    """
    stack = getattr(model, "backbone", model)
    if not isinstance(stack, Stack):
        raise InputError(f"Only a Stack shows its layers, and this is a {type(stack).__name__}.")
    graph = graph if stack is model else graphs.preprocess(graph, model.spec.transforms)
    has_conv = [bool(stage.conv) for stage in stack.stages()]
    start = has_conv.index(True) - 1 if any(has_conv) else 0
    return [
        dirichlet_energy(graph, carried[tfgnn.HIDDEN_STATE], by_degree=by_degree)
        for at, carried in enumerate(stack.walk(graph))
        if at == start or has_conv[at]
    ]
