"""Sampling ahead of training with TF-GNN's Beam sampler, on one machine or on a cluster."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import apache_beam as beam
import tensorflow as tf
import tensorflow_gnn as tfgnn
from apache_beam.options.pipeline_options import PipelineOptions
from tensorflow_gnn.data import unigraph
from tensorflow_gnn.experimental import sampler
from tensorflow_gnn.experimental.sampler.beam import executor_lib, unigraph_utils
from tensorflow_gnn.experimental.sampler.beam import sampler as beam_sampler

from tfzoo import _compat, graphs
from tfzoo.data import Data
from tfzoo.data.formats.records import presampled
from tfzoo.data.sampling.index import GraphIndex
from tfzoo.data.splits import PARTS
from tfzoo.errors import InputError, check_at_least, local_path
from tfzoo.graphs.serializing import serialized_rows
from tfzoo.training.workdir import PathLike


def write_samples(
    data: Data,
    output: PathLike,
    fanouts: Sequence[int] = (15, 10),
    shards: int = 4,
    beam_flags: Sequence[str] = (),
) -> Path:
    """Writes a subgraph around each labelled node, for `load_dataset("samples", path=output)`.

    Args:
      data: A node task with one node set and one edge set.
      output: A new folder. On a cluster, every worker must see it.
      fanouts: How many neighbours a node draws at each hop.
      shards: Files for each part of the split.
      beam_flags: Such as `--runner=...`. By default Beam runs in this process.
    """
    check_at_least(1, shards=shards, fanouts=min(fanouts, default=0))
    if data.spec.task != "node":
        raise InputError(f"Samples are written for node tasks, not for a {data.spec.task} task.")
    folder = local_path(output).absolute()
    # It outlasts only a run that was cut off, and has a name that no folder of a user's has.
    inputs = folder / "tfzoo_unfinished"
    if any(folder.glob("*")) and not inputs.exists():
        raise InputError(f"{folder} is not empty. Choose a new folder.")
    shutil.rmtree(inputs, ignore_errors=True)
    (inputs / "artifacts").mkdir(parents=True)
    schema = _write_unigraph(data, inputs)

    ((edge_set, edges),) = schema.edge_sets.items()
    plan = tfgnn.sampler.SamplingSpecBuilder(schema, tfgnn.sampler.SamplingStrategy.RANDOM_UNIFORM)
    step = plan.seed(edges.source)
    for fanout in fanouts:
        step = step.sample(fanout, edge_set)
    model, layers = beam_sampler.get_sampling_model(schema, step.build())
    program, artifacts = sampler.create_program(model)
    beam_sampler.save_artifacts(artifacts, str(inputs / "artifacts"))

    # Beam's default runner would first try to download a program.
    options = PipelineOptions(["--runner=FnApiRunner", *beam_flags])
    with beam.Pipeline(options=options) as root:
        feeds = root | unigraph_utils.ReadAndConvertUnigraph(schema, str(inputs))
        feeds.update({layer: feeds[name] for layer, name in layers.items()})
        seeds = {"Input": unigraph_utils.read_seeds(root, str(inputs / "seeds.tfrecord"))}
        sampled = executor_lib.execute(
            program, seeds, feeds=feeds, artifacts_path=str(inputs / "artifacts")
        )
        key = f"nodes/{edges.source}.{presampled.PART}"
        parts = sampled | beam.Values() | beam.Partition(_part_of, len(PARTS), key)  # type: ignore[arg-type]
        for part, examples in zip(PARTS, parts, strict=True):
            _ = examples | part >> unigraph.WriteTable(
                f"{folder}/{part}.tfrecord@{shards}", "tfrecord"
            )

    tfgnn.write_schema(
        tfgnn.create_schema_pb_from_graph_spec(_compat.unbatched(model.output.spec)),
        str(folder / "graph_schema.pbtxt"),
    )
    manifest = {
        "format_version": presampled.FORMAT_VERSION,
        "spec": data.spec.to_json(),
        "hops": len(fanouts),
    }
    (folder / presampled.MANIFEST).write_text(json.dumps(manifest))
    shutil.rmtree(inputs)
    return folder


def _part_of(example: tf.train.Example, parts: int, key: str) -> int:
    # The seed is an example's first node.
    return example.features.feature[key].int64_list.value[0]


def _write_unigraph(data: Data, folder: Path) -> tfgnn.GraphSchema:
    """The preprocessed graph as TF-GNN's tables of examples, with edges from receiver to sender."""
    graph = data.preprocessed
    node_set, edge_set = graphs.only_sets(graph, "Sampling with Beam")
    nodes = graph.node_sets[node_set]
    edges = graph.edge_sets[edge_set]
    part = data.split.numbers(len(data.labels))
    on_nodes = {
        **nodes.features,
        presampled.LABEL: tf.constant(data.labels),
        presampled.PART: tf.constant(part),
    }
    on_nodes.update(GraphIndex(graph, {}).degrees(node_set, tf.range(len(part))))
    ids = tf.strings.as_string(tf.range(len(part)))
    ends = {tfgnn.SOURCE_NAME: edges.adjacency.target, tfgnn.TARGET_NAME: edges.adjacency.source}
    tables = {
        "nodes": {**on_nodes, "#id": ids},
        "edges": {**edges.features, **{name: tf.gather(ids, end) for name, end in ends.items()}},
        "seeds": {"#id": ids[part >= 0]},
    }
    for name, columns in tables.items():
        with tf.io.TFRecordWriter(str(folder / f"{name}.tfrecord")) as records:
            for example in serialized_rows({key: x.numpy() for key, x in columns.items()}):
                records.write(example)
    schema = graphs.schema_of(graph.replace_features(context={}, node_sets={node_set: on_nodes}))
    schema.node_sets[node_set].metadata.filename = "nodes.tfrecord"
    schema.edge_sets[edge_set].metadata.filename = "edges.tfrecord"
    return schema
