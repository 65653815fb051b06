"""From tables whose columns are known to a raw GraphTensor."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables.layout import Tables, ends_of
from tfzoo.data.formats.tables.reading import Table


def raw_graph(tables: Tables, separate: bool) -> tuple[tfgnn.GraphTensor, dict[str, np.ndarray]]:
    """The graph, and the table row of each of its nodes by type.

    Args:
      tables: With the roles of their feature columns.
      separate: Each value of the graph-id column is a graph, in order of first appearance.
    """
    node_sets, edge_sets, ids, rows, owners = {}, {}, {}, {}, {}
    for kind, table in tables.nodes.items():
        owner = tables.graph_numbers(kind)[0] if separate else np.zeros(len(table), int)
        rows[kind] = order = np.argsort(owner, kind="stable")
        ids[kind], owners[kind] = node_index(tables, kind)[order], owner[order]
        features = tables.layouts[kind].features(table)
        node_sets[kind] = tfgnn.NodeSet.from_fields(
            sizes=np.bincount(owner).astype(np.int32),
            features=_gathered(features, order) if separate else features,
        )
    for key, table in tables.edges.items():
        layout, (sending, name, receiving) = tables.layouts[key], ends_of(key)
        source, target = pair_positions(tables, key, table, layout.keys, ids)
        features, sizes = layout.features(table), None
        if separate:
            owner = owners[receiving][target]
            if (is_across := owners[sending][source] != owner).any():
                table.fail(layout.keys["target"], is_across, "is in another graph than the source.")
            order = np.argsort(owner, kind="stable")
            source, target, features = source[order], target[order], _gathered(features, order)
            sizes = tf.constant(np.bincount(owner, minlength=owners[receiving][-1] + 1), tf.int32)
        ends = (sending, tf.constant(source)), (receiving, tf.constant(target))
        edge_sets[name] = graphs.edge_set(*ends, features, sizes)
    return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets), rows


def node_index(tables: Tables, kind: str) -> pd.Index:
    """What tells the rows of a node table apart."""
    keys = tables.layouts[kind].keys
    return _keyed(tables, tables.nodes[kind], keys, "id").unique_ids(keys["id"])


def pair_positions(
    tables: Tables, key: str, pairs: Table, keys: Mapping[str, str], ids: Mapping[str, pd.Index]
) -> list[np.ndarray]:
    """Where each row's source and target are among the nodes.

    Args:
      tables: Of the graph.
      key: The edge table that says which types the two are.
      pairs: That table, or another like it.
      keys: Its "source" and "target" columns, and perhaps a "graph" column.
      ids: By type and in the nodes' order: the `node_index`, or without a "graph" the plain ids.
    """
    return [
        _keyed(tables, pairs, keys, end).positions(keys[end], ids[kind], tables.nodes[kind].name)
        for end, kind in zip(("source", "target"), ends_of(key)[::2], strict=True)
    ]


def _keyed(tables: Tables, table: Table, keys: Mapping[str, str], role: str) -> Table:
    """A table in whose column for `role` no two nodes have the same text."""
    if not (tables.has_ids_by_graph and "graph" in keys):
        return table
    text = table.text(keys[role]) + " in graph " + table.text(keys["graph"])
    return Table(table.name, text.to_frame(keys[role]), ",")


def _gathered(features: tfgnn.Fields, rows: np.ndarray) -> tfgnn.Fields:
    return {name: tf.gather(values, rows) for name, values in features.items()}
