"""TFDS's own `ogbg_molpcba`: 437,929 molecules with 128 assays, most of them unknown for each."""

from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_datasets as tfds
import tensorflow_gnn as tfgnn
from tensorflow_datasets.datasets.ogbg_molpcba import ogbg_molpcba_dataset_builder

from tfzoo import graphs
from tfzoo.data.builders.files import RawFile, cache_dir, fetch, local
from tfzoo.data.formats.records import streaming
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import PARTS, Split

_NAME = "ogbg_molpcba"
# How many values each of OGB's atom and bond codes can take.
_CODES = {graphs.NODES: [119, 5, 12, 12, 10, 6, 6, 2, 2], graphs.EDGES: [5, 6, 2]}
# TFDS lists each bond once.
_STEPS = ({"name": "undirected"}, {"name": "one_hot_codes", "sizes": _CODES})


def _prepared(data_dir: Any) -> tfds.core.DatasetBuilder:
    """From the data folder if TFDS has prepared it there, and else in the cache."""
    builder = ogbg_molpcba_dataset_builder.Builder
    own = local(_NAME, data_dir)
    if own and (own / str(builder.VERSION)).is_dir():
        return builder(data_dir=own.parent)
    cached = builder(data_dir=cache_dir() / "prepared")
    if not cached.is_prepared():
        ((url, known),) = builder.url_infos.items()
        archive = fetch(RawFile(f"{_NAME}/{known.filename}", url, known.checksum), data_dir)
        config = tfds.download.DownloadConfig(manual_dir=archive.parent, try_download_gcs=False)
        cached.download_and_prepare(download_config=config)
    return cached


def _parse(records: tf.Tensor) -> tfgnn.GraphTensor:
    kinds = {"node_feat": tf.float32, "edge_feat": tf.float32, "edge_index": tf.int64}
    flat = tf.io.parse_example(records, {k: tf.io.RaggedFeature(t) for k, t in kinds.items()})

    def rows(key: str, width: int) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.reshape(flat[key].values, [-1, width]), flat[key].row_lengths() // width

    (atoms, sizes) = rows("node_feat", 9)
    (pairs, counts) = rows("edge_index", 2)
    pairs = tf.cast(pairs, tf.int32) + tf.repeat(tf.cumsum(sizes, exclusive=True), counts)[:, None]
    source, target = ((graphs.NODES, end) for end in tf.unstack(pairs, axis=1))
    edges = graphs.edge_set(source, target, {tfgnn.HIDDEN_STATE: rows("edge_feat", 3)[0]}, counts)
    nodes = tfgnn.NodeSet.from_fields(sizes=sizes, features={tfgnn.HIDDEN_STATE: atoms})
    return tfgnn.GraphTensor.from_pieces(None, {graphs.NODES: nodes}, {graphs.EDGES: edges})


def _load(data_dir: Any, batch_size: int = 256) -> streaming.StreamedData:
    info = _prepared(data_dir).info
    parts = [[str(Path(file)) for file in info.splits[part].filepaths] for part in PARTS]
    assays = {"labels": tf.io.FixedLenFeature(info.features["labels"].shape, tf.float32)}
    shards, labels, part = streaming.scan(parts, lambda r: tf.io.parse_example(r, assays)["labels"])
    split = Split.from_numbers(part)
    graph = streaming.sample(shards, split.train, _parse, batch_size)
    spec = graphs.DataSpec(
        graphs.schema_of(graph),
        "graph",
        graphs.Target("labels", info.metadata["tasks"]),
        transforms=_STEPS,
        credit="Open Graph Benchmark, Hu et al. 2020; MoleculeNet, Wu et al. 2018",
    )
    return streaming.StreamedData(
        spec=spec,
        graph=graph,
        labels=labels,
        split=split,
        batch_size=batch_size,
        shards=shards,
        parse=_parse,
    )


DATASETS[_NAME] = _load
