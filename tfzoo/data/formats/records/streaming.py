"""Examples that stay in their TFRecord files. Only the labels are held in memory."""

import collections
import dataclasses
import itertools
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.weights import LabelledData
from tfzoo.errors import InputError

# Serialized records -> their raw graphs, merged and without labels.
Parser = Callable[[tf.Tensor], tfgnn.GraphTensor]

# Training draws from this many open files, through a buffer of this size.
_OPEN_FILES = 16
_SHUFFLE_BYTES = 256 * 2**20
_CHUNK = 256


@dataclasses.dataclass(frozen=True)
class Shards:
    """Files, whose records are numbered through.

    Attributes:
      files: Those that end in ".gz" are compressed.
      counts: How many records each has.
      bytes: Of all records together.
      digest: Of their content.
    """

    files: tuple[str, ...]
    counts: tuple[int, ...]
    bytes: int
    digest: int

    def records(self, rows: np.ndarray, shuffled: bool = False) -> tf.data.Dataset:
        """The number and the bytes of these records. Files that hold none are not opened."""
        counts = np.array(self.counts, np.int64)
        is_wanted = np.zeros(counts.sum(), bool)
        is_wanted[rows] = True
        used = np.unique(np.searchsorted(counts.cumsum(), rows, side="right"))
        names = tf.gather(self.files, used)
        mask = tf.constant(is_wanted)
        shards = tf.data.Dataset.from_tensor_slices((names, (counts.cumsum() - counts)[used]))

        def wanted(numbers: tf.Tensor, records: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            at = tf.where(tf.gather(mask, numbers))[:, 0]
            return tf.gather(numbers, at), tf.gather(records, at)

        def read(file: tf.Tensor, first: tf.Tensor) -> tf.data.Dataset:
            return _opened(file).enumerate(first).batch(_CHUNK).map(_plain(wanted)).unbatch()

        if not shuffled:
            return shards.flat_map(_plain(read))
        buffer = max(_SHUFFLE_BYTES * len(is_wanted) // max(self.bytes, 1), 1)
        mixed = shards.shuffle(len(used)).interleave(_plain(read), _OPEN_FILES)
        return mixed.shuffle(min(buffer, len(rows)))


def scan(
    parts: Sequence[Sequence[str]], read_labels: Callable[[tf.Tensor], tf.Tensor]
) -> tuple[Shards, np.ndarray, np.ndarray]:
    """Reads each part's files once: what they hold, and each record's label and part's number.

    Args:
      parts: The files of training, validation and test.
      read_labels: From `[records]` bytes to their labels.
    """
    files = [file for part in parts for file in part]
    file, times = collections.Counter(files).most_common(1)[0]
    if times > 1:
        raise InputError(f"{file} is in the split twice.")
    traced = tf.function(read_labels, [tf.TensorSpec([None], tf.string)], autograph=False)
    counts = dict.fromkeys(files, 0)
    results = []
    size = 0
    digest = 0
    for file, records in chunks(files):
        try:
            results.append(np.asarray(traced(records)))
        except tf.errors.InvalidArgumentError as error:
            raise bad_records(file, counts[file], len(records), error) from error
        counts[file] += len(records)
        size += int(tf.strings.length(records).numpy().sum(dtype=np.int64))
        digest = zlib.crc32(tf.fingerprint(records).numpy().data, digest)
    if not results:
        raise InputError(f"There are no records in {', '.join(files[:3])}.")
    shards = Shards(tuple(counts), tuple(counts.values()), size, digest)
    labels = np.concatenate(results)
    if len(labels) != sum(shards.counts):
        raise InputError(f"There are {len(labels):,} labels for {sum(shards.counts):,} records.")
    part_of_file = np.repeat(range(len(parts)), list(map(len, parts)))
    return shards, labels, np.repeat(part_of_file, shards.counts)


def chunks(files: Sequence[str]) -> Iterator[tuple[str, tf.Tensor]]:
    """Each file's name with its serialized records, some at a time."""
    for file in files:
        try:
            yield from zip(itertools.repeat(file), graphs.Pipeline(_opened(file).batch(_CHUNK)))
        except tf.errors.OpError as error:
            raise InputError(
                f"{file} is damaged, or no TFRecord file. A compressed one must end in .gz."
            ) from error


def bad_records(file: str, before: int, count: int, error: tf.errors.OpError) -> InputError:
    """TensorFlow's complaint about a chunk, without the trace that it wraps it in."""
    lines = [line for line in error.message.partition("[[")[0].splitlines() if line.strip()]
    place = f"{file}, among records {before + 1} to {before + count}"
    return InputError(f"{place}: the data does not fit the schema. {lines[-1].strip()}")


def _opened(file: str | tf.Tensor) -> tf.data.Dataset:
    compression = tf.where(tf.strings.regex_full_match(file, r".*\.gz"), "GZIP", "")
    return tf.data.TFRecordDataset(file, compression)


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return tf.autograph.experimental.do_not_convert(function)


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StreamedData(BatchedData, LabelledData):
    """One record for each row of `labels`. `graph` is only a sample of the training records.

    Attributes:
      shards: The files.
      parse: From serialized records to their raw graphs, merged and without labels.
    """

    shards: Shards
    parse: Parser

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        assert self.batch_size
        rows = np.asarray(rows, np.int64)
        steps = self.spec.transforms
        if (np.diff(np.sort(rows) if training else rows) <= 0).any():
            raise InputError("Records are read in their files' order, so rows must ascend.")
        if graphs.host_steps(steps):
            name = graphs.host_steps(steps)[-1]["name"]
            raise InputError(
                f"The transform {name} needs graphs in memory, and these stay in files."
            )
        labels, weights = map(tf.constant, self.labels_and_weights(training=training))

        def example(numbers: tf.Tensor, records: tf.Tensor) -> tuple:
            graph = graphs.preprocess(self.parse(records), steps)
            return graph, tf.gather(labels, numbers), tf.gather(weights, numbers)

        # Training batches are evened out, so that the last is no stub.
        count = -(-len(rows) // self.batch_size)
        size = -(-len(rows) // count) if training and count else self.batch_size
        batches = self.shards.records(rows, training and count > 0).batch(size)
        return graphs.MiniBatches(
            batches.apply(tf.data.experimental.assert_cardinality(count)), example
        )

    def without_edges(self) -> "StreamedData":
        raise InputError("A baseline without edges needs graphs in memory: train the model mlp.")

    def fingerprint(self, format_version: int | None = None) -> str:
        return f"{zlib.crc32(super().fingerprint(format_version).encode(), self.shards.digest):08x}"

    def __repr__(self) -> str:
        parts = " / ".join(f"{len(rows):,}" for rows in vars(self.split).values())
        held = f"{len(self.labels):,} records in {len(self.shards.files):,} files"
        summary = f"{self.spec.task} task: {held}; train / validation / test: {parts}"
        return "\n".join([*self.notes, summary])


def sample(shards: Shards, rows: np.ndarray, parse: Parser, most: int = 2000) -> tfgnn.GraphTensor:
    """Evenly spaced ones of these records, of at most 32 MiB in all, merged.

    Args:
      shards: The files.
      rows: Record numbers.
      parse: From bytes to graphs.
      most: The limit of their count.
    """
    most = min(most, max(2**25 * sum(shards.counts) // max(shards.bytes, 1), 1))
    chosen = np.sort(rows)[:: -(-len(rows) // most)]
    ((_, records),) = graphs.Pipeline(shards.records(chosen).batch(len(chosen)))
    return parse(records)
