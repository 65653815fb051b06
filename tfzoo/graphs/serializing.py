"""Merged graphs as one TF-GNN example each."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.graphs.batching import GraphCollection

_LISTS = {"f": "float_list", "O": "bytes_list", "S": "bytes_list"}


def serialized_components(merged: tfgnn.GraphTensor) -> Iterator[bytes]:
    """What `tfgnn.write_example` gives for each graph, without a GraphTensor made for each.

    Args:
      merged: Eager graphs, as the components of one.
    """
    count = int(merged.num_components)
    pieces = {
        "context/": merged.context,
        **{f"nodes/{name}.": nodes for name, nodes in merged.node_sets.items()},
        **{f"edges/{name}.": edges for name, edges in merged.edge_sets.items()},
    }
    if any(isinstance(x, tf.RaggedTensor) for p in pieces.values() for x in p.features.values()):
        each = tf.data.Dataset.range(count).batch(1).map(GraphCollection(merged).take)
        for graph in each if count > 1 else [merged]:
            yield tfgnn.write_example(graph).SerializeToString()
        return
    columns = {}
    for prefix, piece in pieces.items():
        sizes = piece.sizes.numpy()
        fields = {name: value.numpy() for name, value in piece.features.items()}
        if isinstance(piece, tfgnn.EdgeSet):
            for name, tag in (("#source", tfgnn.SOURCE), ("#target", tfgnn.TARGET)):
                nodes = merged.node_sets[piece.adjacency.node_set_name(tag)].sizes.numpy()
                fields[name] = piece.adjacency[tag].numpy() - (nodes.cumsum() - nodes).repeat(sizes)
        columns.update({prefix + k: np.split(x, sizes.cumsum()[:-1]) for k, x in fields.items()})
        if piece is not merged.context:
            columns[f"{prefix}#size"] = list(sizes[:, None])
    yield from serialized_rows(columns)


def serialized_rows(columns: Mapping[str, Iterable[Any]]) -> Iterator[bytes]:
    """A `tf.Example` for each row of these columns, whose cells are arrays or single values."""
    for row in zip(*columns.values(), strict=True):
        example = tf.train.Example()
        for key, cell in zip(columns, row, strict=True):
            values = np.ravel(cell)
            values = values.astype(np.int64) if values.dtype == bool else values
            kind = _LISTS.get(values.dtype.kind, "int64_list")
            getattr(example.features.feature[key], kind).value.extend(values.tolist())
        yield example.SerializeToString()
