"""GraphTensors from arrays."""

from typing import Any

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.graphs.features import from_sparse_matrix
from tfzoo.graphs.names import EDGES, NODES, WEIGHT
from tfzoo.graphs.structure import edge_set
from tfzoo.ops.keys import edge_keys


def graph(
    x: Any, source: Any, target: Any, weight: Any = None, *, edge_features: Any = None
) -> tfgnn.GraphTensor:
    """A GraphTensor with the node set "nodes" and the edge set "edges", exactly as given.

    Args:
      x: `[nodes, width]` states: an array, a tensor or a SciPy sparse matrix.
      source: `[edges]` node numbers. Messages flow from source to target.
      target: `[edges]` node numbers. List an undirected edge in both directions.
      weight: `[edges]`.
      edge_features: `[edges, width]`.

    Example:
      >>> path = tfzoo.graph([[1.0], [2.0], [4.0]], source=[0, 1], target=[1, 2])
      >>> path.node_sets["nodes"]["hidden_state"].shape
      TensorShape([3, 1])
    """
    if scipy.sparse.issparse(x):
        _floats("x", x.tocsr().data)
        features = from_sparse_matrix(x)
    else:
        x = _matrix(_floats("x", x))
        features = {tfgnn.HIDDEN_STATE: x}
    nodes = ops.rows(x)
    source = node_numbers("source", source, nodes)
    target = node_numbers("target", target, nodes)
    on_edges = {}
    if weight is not None:
        on_edges[WEIGHT] = _floats("weight", weight)
    if edge_features is not None:
        on_edges[tfgnn.HIDDEN_STATE] = _matrix(_floats("edge_features", edge_features))
    for name, value in {"target": target, **on_edges}.items():
        if not value.shape[:1].is_compatible_with(source.shape):
            raise InputError(f"{name} has {value.shape[0]} rows, but source has {source.shape[0]}.")
    return tfgnn.GraphTensor.from_pieces(
        node_sets={NODES: tfgnn.NodeSet.from_fields(sizes=tf.stack([nodes]), features=features)},
        edge_sets={EDGES: edge_set((NODES, source), (NODES, target), on_edges)},
    )


def node_numbers(name: str, values: Any, nodes: int | tf.Tensor) -> tf.Tensor:
    """`values` as int32, after checking that each is the number of a node.

    Args:
      name: What the error calls them.
      values: Whole numbers of any type.
      nodes: How many nodes there are.
    """
    if tf.is_symbolic_tensor(values) or tf.is_symbolic_tensor(nodes):
        return ops.in_range(tf.cast(values, tf.int64), nodes, name)
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a list of node numbers, not {array.dtype}{array.shape}.")
    wrong = (array < 0) | (array >= nodes)
    if array.dtype.kind == "f":
        wrong |= array != np.floor(array)
    if wrong.any():
        at = wrong.argmax()
        raise InputError(
            f"{name}[{at}] is {array[at]}, which is out of range for a graph of {nodes} nodes."
        )
    return tf.constant(array.astype(np.int32))


def _floats(name: str, values: Any) -> tf.Tensor:
    if tf.is_tensor(values):
        tensor = tf.convert_to_tensor(values)
        return tensor if tensor.dtype.is_floating else tf.cast(tensor, tf.float32)
    array = np.asarray(values, np.float32)
    if not np.isfinite(array).all():
        at = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name}{at.tolist()} is {array[tuple(at)]}; values must be finite.")
    return tf.constant(array)


def _matrix(x: tf.Tensor) -> tf.Tensor:
    return x[:, None] if x.shape.rank == 1 else x


def distinct_edges(
    source: np.ndarray, target: np.ndarray, *, undirected: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each edge once, in both directions if `undirected`, and in the order that is fastest.

    Args:
      source: `[edges]` node numbers.
      target: `[edges]` node numbers.
      undirected: Whether to add each edge's reverse.
    """
    if undirected:
        source, target = np.concatenate([source, target]), np.concatenate([target, source])
    keys = np.sort(edge_keys(source, target))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return (keys & 0xFFFFFFFF).astype(np.int32), (keys >> 32).astype(np.int32)


def sort_edges(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """The same graph with edges by ascending target, so that no forward pass has to sort them.

    Args:
      graph: One graph, or several merged.
    """
    edge_sets = dict(graph.edge_sets)
    for name, edges in graph.edge_sets.items():
        links = edges.adjacency
        target = links.target.numpy()
        if tfgnn.get_aux_type_prefix(name) or np.all(target[:-1] <= target[1:]):
            continue
        order = np.argsort(target, kind="stable")
        edge_sets[name] = edge_set(
            (links.source_name, tf.gather(links.source, order)),
            (links.target_name, tf.gather(links.target, order)),
            {key: tf.gather(value, order) for key, value in edges.features.items()},
            edges.sizes,
        )
    return tfgnn.GraphTensor.from_pieces(graph.context, graph.node_sets, edge_sets)


def with_static_sizes(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """Rebuilds an eager graph so that its spec knows its sizes, which parsing and tf.data lose.

    Args:
      graph: One graph, or several merged.
    """
    node_sets = {
        name: tfgnn.NodeSet.from_fields(sizes=nodes.sizes, features=nodes.features)
        for name, nodes in graph.node_sets.items()
    }
    edge_sets = {}
    for name, edges in graph.edge_sets.items():
        ends = edges.adjacency.get_indices_dict()
        edge_sets[name] = edge_set(
            ends[tfgnn.SOURCE], ends[tfgnn.TARGET], edges.features, edges.sizes
        )
    context = tfgnn.Context.from_fields(sizes=graph.context.sizes, features=graph.context.features)
    return tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)
