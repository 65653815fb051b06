"""The TFDS builder that every named data set is."""

import abc
import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds
import tensorflow_gnn as tfgnn
from google.protobuf import text_format

from tfzoo import graphs
from tfzoo.data.builders.files import RawFile, cache_dir, fetch
from tfzoo.errors import InputError
from tfzoo.graphs.serializing import serialized_components


class GraphBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Stores graphs as TF-GNN examples. `as_dataset("graphs")` gives `{"id", "graph"}`.

    Stored graphs hold their labels and splits as features; loaders take those out. Each set of
    raw files is prepared in a folder named after their digest, so a changed file is never
    answered from the cache. A changed `read` is, until you raise `VERSION`. Making a builder
    prepares its data, unless the cache holds it whole.

    Args:
      dataset: The name of one set, for builders that read several.
      raw_dir: The user's data folder.
    """

    VERSION = tfds.core.Version("1.0.0")
    CREDIT = ""

    def __init__(self, dataset: str, raw_dir: str | os.PathLike[str] | None = None) -> None:
        self.dataset = dataset
        self.paths = {key: self.locate(file, raw_dir) for key, file in self.files().items()}
        folder = cache_dir() / "prepared" / f"{dataset}-{_digest(self.paths.values())}"
        prepared = folder / self.name / str(self.VERSION)
        with contextlib.ExitStack() as stack:
            # Reading takes no lock, so a cache may be read-only.
            if not (is_whole := _is_whole(prepared)):
                stack.enter_context(filelock.FileLock(folder / "lock"))
                is_whole = _is_whole(prepared)
            if not is_whole:
                shutil.rmtree(prepared, ignore_errors=True)
            super().__init__(data_dir=folder)
            if not is_whole:
                tfds.disable_progress_bar()
                stack.enter_context(contextlib.redirect_stdout(None))
                offline = tfds.download.DownloadConfig(try_download_gcs=False)
                self.download_and_prepare(download_config=offline)

    @abc.abstractmethod
    def files(self) -> Mapping[str, RawFile]:
        """The raw files, under the keys that `self.paths` will have."""

    def locate(self, file: RawFile, raw_dir: str | os.PathLike[str] | None) -> Path:
        """Where a raw file is."""
        return fetch(file, raw_dir)

    @abc.abstractmethod
    def read(self) -> tfgnn.GraphTensor:
        """All graphs, merged. It may leave JSON, such as class names, in `self.info.metadata`."""

    @property
    def schema(self) -> tfgnn.GraphSchema:
        """Of the stored graphs, once they are prepared."""
        return tfgnn.parse_schema(self.info.metadata["schema"])

    def load(self) -> tfgnn.GraphTensor:
        """What `read` gave."""
        files = [str(path) for path in self.info.splits["graphs"].filepaths]
        (records,) = tf.data.TFRecordDataset(files).batch(self.info.splits["graphs"].num_examples)
        stored = tf.io.parse_example(records, _RECORD)
        in_order = tf.gather(stored["graph"], tf.argsort(stored["id"]))
        spec = tfgnn.create_graph_spec_from_schema_pb(self.schema)
        merged = tfgnn.parse_example(spec, in_order).merge_batch_to_components()
        return graphs.with_static_sizes(merged)

    def _info(self) -> tfds.core.DatasetInfo:
        features = tfds.features.FeaturesDict({"id": np.int64, "graph": np.bytes_})
        metadata = tfds.core.MetadataDict()
        return tfds.core.DatasetInfo(
            builder=self, features=features, metadata=metadata, citation=self.CREDIT
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Iterator[tuple[int, dict]]]:
        try:
            merged = self.read()
        except (ValueError, KeyError, IndexError) as error:
            folder = os.path.commonpath(list(self.paths.values()) or [Path()])
            raise InputError(f"Cannot read {self.dataset} from {folder}: {error}") from error
        self.info.metadata["schema"] = text_format.MessageToString(graphs.schema_of(merged))
        return {"graphs": self._generate_examples(merged)}

    def _generate_examples(self, merged: tfgnn.GraphTensor) -> Iterator[tuple[int, dict]]:
        for number, record in enumerate(serialized_components(merged)):
            yield number, {"id": number, "graph": record}

    def _as_dataset(self, *args: Any, **kwargs: Any) -> tf.data.Dataset:
        spec = tfgnn.create_graph_spec_from_schema_pb(self.schema)
        stored = super()._as_dataset(*args, **kwargs)
        return stored.map(lambda e: {**e, "graph": tfgnn.parse_single_example(spec, e["graph"])})


def _is_whole(prepared: Path) -> bool:
    """Whether prepared data is there and undamaged. Each record carries a checksum."""
    try:
        names = ("dataset_info", "features", "metadata")
        info, *_ = (json.loads((prepared / f"{name}.json").read_bytes()) for name in names)
        records = tf.data.TFRecordDataset([str(file) for file in prepared.glob("*.tfrecord*")])
        count = sum(len(batch) for batch in records.batch(4096))
    except (OSError, ValueError, tf.errors.OpError):
        return False
    return count == sum(int(length) for length in info["splits"][0]["shardLengths"])


_RECORD = {"id": tf.io.FixedLenFeature([], tf.int64), "graph": tf.io.FixedLenFeature([], tf.string)}


def _digest(paths: Any) -> str:
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file():
                with file.open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]


def take_out(
    graph: tfgnn.GraphTensor, names: Sequence[str], node_set: str | None = graphs.NODES
) -> tuple[tfgnn.GraphTensor, list[np.ndarray]]:
    """The graph without these features of a node set (None: of the context), and their values."""
    features = dict((graph.node_sets[node_set] if node_set else graph.context).features)
    values = [features.pop(name).numpy() for name in names]
    rest = {"node_sets": {node_set: features}} if node_set else {"context": features}
    return graph.replace_features(**rest), values
