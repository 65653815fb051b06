"""The records that `tfzoo sample` writes: subgraphs of a graph that is preprocessed already."""

import copy
import json

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.records import streaming
from tfzoo.data.formats.records.record_format import Reader, find_files, read_schema
from tfzoo.data.splits import PARTS, Split
from tfzoo.errors import InputError, check_format, local_path
from tfzoo.graphs.transforms.record_features import flip_edges

FORMAT_VERSION = 1
MANIFEST = "tfzoo_samples.json"
# Node features that the model never sees.
LABEL = "tfzoo.label"
PART = "tfzoo.part"


def from_samples(path: str, batch_size: int = 256) -> streaming.StreamedData:
    """A node task whose `DataSpec` is that of the whole graph, so its export takes raw columns.

    Args:
      path: The folder that `tfzoo sample` wrote.
      batch_size: Subgraphs in a step.
    """
    folder = local_path(path)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} holds no finished output of `tfzoo sample`.")
    manifest = json.loads((folder / MANIFEST).read_text())
    check_format(folder, manifest["format_version"], FORMAT_VERSION)
    spec = graphs.DataSpec.from_json(manifest["spec"])
    parts = [find_files(folder / f"{part}.tfrecord") for part in PARTS]
    stored = read_schema(None, parts[0])
    reader = Reader(stored, spec.node_set)
    inputs = _inputs(stored)

    def read_labels(records: tf.Tensor) -> tf.Tensor:
        graph = reader.checked(records)
        return tf.gather(graph.node_sets[spec.node_set][LABEL], reader.seeds(graph))

    def parse(records: tf.Tensor) -> tfgnn.GraphTensor:
        graph = flip_edges(reader.for_model(reader.whole(records), inputs))
        return graphs.preprocess(graph, spec.transforms, done=len(spec.transforms))

    shards, labels, part = streaming.scan(parts, read_labels)
    split = Split.from_numbers(part)
    return streaming.StreamedData(
        spec=spec,
        graph=streaming.sample(shards, split.train, parse, most=10),
        labels=labels,
        split=split,
        batch_size=batch_size,
        shards=shards,
        parse=parse,
    )


def _inputs(stored: tfgnn.GraphSchema) -> tfgnn.GraphSchema:
    """Without the labels, and without what the sampler added."""
    inputs = copy.deepcopy(stored)
    for sets in (inputs.node_sets, inputs.edge_sets):
        for name in set(sets) - set(graphs.non_auxiliary(sets)):
            del sets[name]
        for piece in sets.values():
            for key in [key for key in piece.features if key in (LABEL, PART) or key[0] == "#"]:
                del piece.features[key]
    return inputs
