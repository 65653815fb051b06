"""The text files of the TU collection (Morris et al. 2020), in a zip or a folder."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables.files import MAX_BYTES
from tfzoo.errors import InputError
from tfzoo.ops.keys import edge_keys

# The features of what `read_tu` returns, on nodes, edges and graphs alike.
LABELS = "labels"
ATTRIBUTES = "attributes"

# One-hot states that are wider stay sparse.
_DENSE_WIDTH = 256


class _Files:
    """The files `NAME_PART.txt` of one set, by their part."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._archive = None if path.is_dir() else zipfile.ZipFile(path)
        if self._archive:
            sizes = {entry.filename: entry.file_size for entry in self._archive.infolist()}
        else:
            sizes = {str(file): file.stat().st_size for file in path.rglob("*.txt")}
        if sum(sizes.values()) > MAX_BYTES:
            raise ValueError(f"it holds more than the limit of {MAX_BYTES >> 30} GiB.")
        # A Mac adds a hidden twin of each file.
        self._members = {
            PurePosixPath(name).name: name for name in sizes if "/._" not in f"/{name}"
        }
        sets = sorted(
            name.removesuffix("A.txt") for name in self._members if name.endswith("_A.txt")
        )
        if len(sets) != 1:
            raise ValueError(f"it should hold one file NAME_A.txt, and has {len(sets)}.")
        self.prefix = sets[0]

    def close(self) -> None:
        if self._archive:
            self._archive.close()

    def has(self, part: str) -> bool:
        return f"{self.prefix}{part}.txt" in self._members

    def table(self, part: str, dtype: type, rows: int | None = None) -> np.ndarray:
        name = f"{self.prefix}{part}.txt"
        if not self.has(part):
            raise ValueError(f"{name} is missing.")
        member = self._members[name]
        with self._archive.open(member) if self._archive else Path(member).open("rb") as file:
            try:
                values = pd.read_csv(file, header=None, dtype=dtype, skipinitialspace=True)
            except pd.errors.EmptyDataError:
                values = pd.DataFrame(np.zeros((0, 2), dtype))
            except ValueError as error:
                file.seek(0)
                if len({line.count(b",") for line in file if line.strip()}) > 1:
                    raise ValueError(
                        f"the lines of {name} differ in length, as in a temporal set, whose labels "
                        "change over time. Keep one value a line, or build its snapshots for "
                        "snapshot_data."
                    ) from error
                raise ValueError(f"{name}: {error}") from error
        if rows is not None and len(values) != rows:
            raise ValueError(f"{name} has {len(values):,} lines, and should have {rows:,}.")
        return values.to_numpy()

    def features(self, kind: str, rows: int, order: np.ndarray) -> tfgnn.Fields:
        found = {}
        for name, dtype in ((LABELS, np.int64), (ATTRIBUTES, np.float32)):
            if self.has(f"{kind}_{name}"):
                values = self.table(f"{kind}_{name}", dtype, rows)
                # Only a graph's own numbers, which are targets, may be unknown.
                is_wrong = np.isinf(values) if kind == "graph" else ~np.isfinite(values)
                if is_wrong.any():
                    line = is_wrong.any(axis=1).argmax() + 1
                    raise ValueError(
                        f"line {line} of {self.prefix}{kind}_{name}.txt is not finite."
                    )
                found[name] = tf.constant(values[order])
        return found


def read_tu(path: Path) -> tfgnn.GraphTensor:
    """All graphs merged, with the "labels" and "attributes" that there are files for.

    An edge that is listed again counts once.

    Args:
      path: A zip or a folder.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    try:
        files = _Files(path)
        try:
            return _merged(files)
        finally:
            files.close()
    except (ValueError, OverflowError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a TU data set: {error}") from error


def _merged(files: _Files) -> tfgnn.GraphTensor:
    owner = files.table("graph_indicator", np.int64)[:, 0] - 1
    pairs = files.table("A", np.int64) - 1
    if not len(owner) or owner.min() < 0 or owner.max() >= 2 * len(owner):
        raise ValueError(f"{files.prefix}graph_indicator.txt should number the graphs from 1.")
    if pairs.shape[1] != 2:
        raise ValueError(f"{files.prefix}A.txt should have two node numbers a line.")

    def refuse(is_wrong: np.ndarray, problem: str) -> None:
        if is_wrong.any():
            raise ValueError(f"line {is_wrong.argmax() + 1} of {files.prefix}A.txt {problem}.")

    refuse(((pairs < 0) | (pairs >= len(owner))).any(axis=1), f"leaves nodes 1 to {len(owner)}")
    refuse(owner[pairs[:, 0]] != owner[pairs[:, 1]], "joins two graphs")
    by_graph = np.argsort(owner, kind="stable")
    count = owner.max() + 1
    source, target = np.argsort(by_graph, kind="stable")[pairs.T]
    _, distinct = np.unique(edge_keys(source, target), return_index=True)

    def sizes(owners: np.ndarray) -> tf.Tensor:
        return tf.constant(np.bincount(owners, minlength=count), tf.int32)

    nodes = tfgnn.NodeSet.from_fields(
        sizes=sizes(owner), features=files.features("node", len(owner), by_graph)
    )
    edges = graphs.edge_set(
        (graphs.NODES, tf.constant(source[distinct], tf.int32)),
        (graphs.NODES, tf.constant(target[distinct], tf.int32)),
        files.features("edge", len(pairs), distinct),
        sizes(owner[pairs[distinct, 1]]),
    )
    context = tfgnn.Context.from_fields(
        sizes=tf.ones([count], tf.int32), features=files.features("graph", count, np.arange(count))
    )
    return tfgnn.GraphTensor.from_pieces(context, {graphs.NODES: nodes}, {graphs.EDGES: edges})


def layout_of(piece: tfgnn.NodeSet | tfgnn.EdgeSet, attributes: bool) -> dict[str, Any]:
    """JSON: the values in each column of a set's labels, and how many attributes to read."""
    columns = piece[LABELS].numpy().T if LABELS in piece.features else ()
    width = piece[ATTRIBUTES].shape[1] if attributes and ATTRIBUTES in piece.features else 0
    return {LABELS: [np.unique(column).tolist() for column in columns], ATTRIBUTES: width}


def with_states(
    graph: tfgnn.GraphTensor, layouts: Mapping[str, Mapping[str, Any]]
) -> tfgnn.GraphTensor:
    """One-hot labels and then attributes as the states of nodes and edges, and nothing else."""
    nodes = _states(graph.node_sets[graphs.NODES], layouts[graphs.NODES], "node")
    edges = _states(graph.edge_sets[graphs.EDGES], layouts[graphs.EDGES], "edge")
    return graph.replace_features({}, {graphs.NODES: nodes}, {graphs.EDGES: edges})


def _states(piece: Any, layout: Mapping[str, Any], kind: str) -> tfgnn.Fields:
    for name, width in ((LABELS, len(layout[LABELS])), (ATTRIBUTES, layout[ATTRIBUTES])):
        found = piece[name].shape[1] if name in piece.features else 0
        if width not in (0, found):
            raise InputError(
                f"The model reads {width} {kind} {name}, and these graphs have {found}."
            )
    parts = [_one_hot(piece[LABELS].numpy()[:, n], known) for n, known in enumerate(layout[LABELS])]
    is_wide = sum(part.shape[1] for part in parts) > _DENSE_WIDTH and kind == "node"
    attributes = [piece[ATTRIBUTES].numpy()] if layout[ATTRIBUTES] else []
    if is_wide:
        return graphs.from_sparse_matrix(scipy.sparse.hstack([*parts, *attributes]))
    dense = [*(part.toarray() for part in parts), *attributes]
    return {tfgnn.HIDDEN_STATE: tf.constant(np.hstack(dense))} if dense else {}


def _one_hot(values: np.ndarray, known: Sequence[int]) -> scipy.sparse.coo_array:
    """Zeros for a value that is not known."""
    place = pd.Index(known).get_indexer(values)
    rows = np.flatnonzero(place >= 0)
    entries = np.ones(len(rows), np.float32), (rows, place[rows])
    return scipy.sparse.coo_array(entries, shape=(len(values), len(known)))
