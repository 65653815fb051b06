"""A model's exact outputs for every node of a graph too large for one pass."""

import tempfile
from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, models, ops
from tfzoo.data.builders.files import cache_dir
from tfzoo.data.sampling.index import GraphIndex, gather_rows, read_rows
from tfzoo.graphs import hops
from tfzoo.models.stack import Context, Stage

# A block's nodes and edges together, times the width of their states.
BLOCK_NUMBERS = 2**26
# A layer's result is kept in a temporary file past this.
MEMORY_BYTES = 2**32


def layer_by_layer(model: tf.keras.Model, index: GraphIndex) -> np.ndarray:
    """What a node task's `model.predict` gives for all nodes, from `final_states`.

    Args:
      model: With a `Stack` as its backbone.
      index: The whole graph.
    """
    return np.asarray(model.head.objective.outputs(final_states(model, index)))


def final_states(model: tf.keras.Model, index: GraphIndex) -> np.ndarray:
    """Computes each convolution for all nodes, a block of receivers at a time, before the next.

    Only two layers' states exist at once, and no block grows with the graph.
    """
    first, *stages = model.backbone.stages()
    groups = [[first]]
    # A group has at most one convolution. Dense layers before the first run once a node.
    for stage in stages:
        if stage.conv and groups[-1] != [first]:
            groups.append([])
        groups[-1].append(stage)
    carried: Mapping[str, np.ndarray] | None = None
    for group in groups:
        carried = _all_nodes(group, index, carried, model.compute_dtype)
    assert carried
    return carried[tfgnn.HIDDEN_STATE]


def _all_nodes(
    stages: Sequence[Stage], index: GraphIndex, before: Mapping[str, np.ndarray] | None, dtype: str
) -> dict[str, np.ndarray]:
    (node_set,) = index.node_sets
    (edges,) = index.edge_sets.values()
    conv = next((stage.conv for stage in stages if stage.conv), None)

    def block(bounds: tf.Tensor) -> tuple[tfgnn.GraphTensor, dict[str, tf.Tensor]]:
        receivers = tf.range(bounds[0], bounds[1])
        rows, owner = edges.all_of(receivers if conv else receivers[:0])
        ids = tf.concat([receivers, tf.gather(edges.source, rows)], axis=0)
        nodes, source = ops.grouping.unique(ids, edges.whole.num_sources)
        carried = {key: read_rows(values, nodes) for key, values in (before or {}).items()}
        features = (
            {tfgnn.HIDDEN_STATE: carried.pop(tfgnn.HIDDEN_STATE)}
            if before
            else index.features(node_set, nodes)
        )
        on_nodes = tfgnn.NodeSet.from_fields(
            sizes=tf.shape(nodes), features=features | index.degrees(node_set, nodes)
        )
        on_edges = {key: gather_rows(values, rows) for key, values in edges.edges.features.items()}
        reach = tf.stack([[[tf.size(part), tf.size(rows)] for part in (receivers, nodes)]])
        graph = tfgnn.GraphTensor.from_pieces(
            tfgnn.Context.from_fields(sizes=[1], features={hops.HOPS: reach}),
            {node_set: on_nodes},
            {
                edges.name: graphs.edge_set(
                    (node_set, source[tf.size(receivers) :]), (node_set, owner), on_edges
                )
            },
        )
        return graph, carried

    def run(graph: tfgnn.GraphTensor, carried: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        context = (
            Context(lambda x: conv.read(graph, edges.name).with_states(x, 0)) if conv else Context()
        )
        carried = {**carried, tfgnn.HIDDEN_STATE: graphs.states(graph.node_sets[node_set])}
        carried = {key: ops.cast(x, dtype) for key, x in carried.items()}
        with ops.forward_only():
            for stage in stages:
                carried = stage.run(carried, context)
        return {
            k: tf.cast(ops.to_dense(x), tf.float32)
            for k, x in carried.items()
            if k != models.EMBEDDING
        }

    width = max(
        sum(values.shape[1] for values in (before or {}).values()), conv.units if conv else 0, 64
    )
    bounds = _blocks(edges.starts.numpy(), BLOCK_NUMBERS // width)
    blocks = graphs.Pipeline(
        tf.data.Dataset.from_tensor_slices(bounds)
        .map(tf.autograph.experimental.do_not_convert(block))
        .prefetch(1)
    )
    traced = tf.function(run, blocks.element_spec, autograph=False)
    after = {}
    for (start, stop), inputs in zip(bounds, blocks, strict=True):
        for key, values in traced(*inputs).items():
            if key not in after:
                after[key] = _array((edges.whole.num_targets, values.shape[1]))
            after[key][start:stop] = values
    return after


def _blocks(starts: np.ndarray, size: int) -> np.ndarray:
    """`[blocks, 2]` ranges of nodes that have about `size` nodes and edges each."""
    work = starts.astype(np.int64) + np.arange(len(starts))
    cuts = np.unique(np.r_[np.searchsorted(work, np.arange(0, work[-1], size)), len(starts) - 1])
    return np.stack([cuts[:-1], cuts[1:]], axis=1).astype(np.int32)


def _array(shape: tuple[int, int]) -> np.ndarray:
    if 4 * shape[0] * shape[1] <= MEMORY_BYTES:
        return np.empty(shape, np.float32)
    cache_dir().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_dir()) as file:
        return np.memmap(file, np.float32, "w+", shape=shape)
