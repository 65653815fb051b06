"""From tables whose columns are known to a raw GraphTensor."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.data.formats.tables.layout import Tables, ends_of
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.keyed_splits import id_hashes, pair_hashes


def raw_graph(tables: Tables, separate: bool) -> tuple[tfgnn.GraphTensor, dict[str, np.ndarray]]:
    """The graph, and the table row of each of its nodes by type.

    Args:
      tables: With the roles of their feature columns.
      separate: Each value of the graph-id column is a graph, in order of first appearance.
    """
    node_sets = {}
    edge_sets = {}
    ids = {}
    rows = {}
    owners = {}
    for kind, table in tables.nodes.items():
        owner = tables.graph_numbers(kind)[0] if separate else np.zeros(len(table), int)
        rows[kind] = order = np.argsort(owner, kind="stable")
        ids[kind] = node_index(tables, kind)[order]
        owners[kind] = owner[order]
        features = tables.layouts[kind].features(table)
        node_sets[kind] = tfgnn.NodeSet.from_fields(
            sizes=np.bincount(owner).astype(np.int32),
            features=_gathered(features, order) if separate else features,
        )
    for key, table in tables.edges.items():
        layout = tables.layouts[key]
        sending, name, receiving = ends_of(key)
        source, target = pair_positions(tables, key, table, layout.keys, ids)
        features = layout.features(table)
        sizes = None
        if separate:
            owner = owners[receiving][target]
            if (is_across := owners[sending][source] != owner).any():
                table.fail(layout.keys["target"], is_across, "is in another graph than the source.")
            order = np.argsort(owner, kind="stable")
            source = source[order]
            target = target[order]
            features = _gathered(features, order)
            sizes = tf.constant(np.bincount(owner, minlength=owners[receiving][-1] + 1), tf.int32)
        ends = (sending, tf.constant(source)), (receiving, tf.constant(target))
        edge_sets[name] = graphs.edge_set(*ends, features, sizes)
    return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets), rows


def node_index(tables: Tables, kind: str) -> pd.Index:
    """What tells the rows of a node table apart.

    Args:
      tables: Of the graph.
      kind: A node type.
    """
    keys = tables.layouts[kind].keys
    return _keyed(tables, tables.nodes[kind], keys, "id").unique_ids(keys["id"])


def row_hashes(tables: Tables, key: str, by_graph: bool) -> np.ndarray:
    """A hash of the ids of each row. All edges between two nodes have the same.

    Args:
      tables: Of the graph.
      key: A node type, or an edge table's key.
      by_graph: Whether the rows are the whole graphs instead.
    """
    if by_graph:
        return id_hashes(one_spelling(tables.graph_numbers(next(iter(tables.nodes)))[1]))
    keys = tables.layouts[key].keys
    table = (tables.nodes | tables.edges)[key]

    def hashes(role: str) -> np.ndarray:
        codes, ids = pd.factorize(_keyed(tables, table, keys, role).text(keys[role]))
        return id_hashes(one_spelling(ids))[codes]

    if key in tables.nodes:
        return hashes("id")
    sending, _, receiving = ends_of(key)
    return pair_hashes(hashes("source"), hashes("target"), unordered=sending == receiving)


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
    text = (
        one_spelling(table.text(keys[role]))
        + " in graph "
        + one_spelling(table.text(keys["graph"]))
    )
    return Table(table.name, text.to_frame(keys[role]), ",")


def _gathered(features: tfgnn.Fields, rows: np.ndarray) -> tfgnn.Fields:
    return {name: tf.gather(values, rows) for name, values in features.items()}
