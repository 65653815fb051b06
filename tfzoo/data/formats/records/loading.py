"""A user's TFRecords of TF-GNN examples: labelled graphs, or subgraphs around labelled seeds."""

import collections
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn
from google.protobuf import text_format

from tfzoo import graphs, tasks
from tfzoo.data.formats.records import streaming
from tfzoo.data.formats.records.record_format import (
    SEED_EDGES,
    Pattern,
    Reader,
    find_files,
    read_schema,
)
from tfzoo.data.formats.records.record_inputs import encoding_steps, readable_schema, with_seeds
from tfzoo.data.formats.tables.writing import prediction_frame
from tfzoo.data.labels import default_split, encode_labels, is_labelled, kind_of, labels_and_kind
from tfzoo.data.problems.graph import BATCH_SIZE
from tfzoo.data.splits import Split, check_no_seed, random_split
from tfzoo.errors import InputError, check_choice

_ID = "#id"
_DIRECTIONS = {"given": (), "flipped": ({"name": "flip_edges"},), "both": ({"name": "undirected"},)}


def from_records(
    path: Pattern,
    *,
    schema: str | None = None,
    label: str = "label",
    node_set: str | None = None,
    validation: Pattern = (),
    test: Pattern = (),
    direction: str | None = None,
    kind: str | None = None,
    negative_label: str | None = None,
    batch_size: int = BATCH_SIZE,
    seed: int = 0,
) -> streaming.StreamedData:
    """One example a record.

    Args:
      path: The records; see `find_files`.
      schema: A GraphSchema as text; by default `graph_schema.pbtxt` beside the records.
      label: A feature of the context, of `_readout`, or of the seeds' node set. It is removed
        from every set that has it.
      node_set: The seeds', or the one to read out, if the schema leaves that open.
      validation: Records of their own; by default a fifth of the others.
      test: Likewise; with `validation` given, by default none.
      direction: How messages follow the edges: "given", "flipped" or "both". By default flipped
        around seeds, whose edges point away from them, and else as given.
      kind: "class", "labels" or "values"; see `kind_of` for the default.
      negative_label: Whether an integer label such as -1 is a "class" or "unknown". By default it
        is unknown beside three or more classes that count from 0.
      batch_size: Records in a step.
      seed: For a split that is drawn.
    """
    if not path:
        raise InputError('The data "records" needs the path of the record files.')
    check_choice("negative_label", negative_label, (None, "class", "unknown"))
    if validation:
        check_no_seed(seed, "the validation records are given")
    parts = [find_files(pattern) for pattern in (path, validation, test)]
    stored = read_schema(schema, parts[0])
    holder, node_set, is_seeded = _label_place(stored, label, node_set)
    direction = direction or ("flipped" if is_seeded else "given")
    check_choice("direction", direction, _DIRECTIONS)
    reader = Reader(stored, node_set if is_seeded else None)

    shards, labels, part = streaming.scan(
        parts, lambda records: _read_labels(reader, records, holder, label)
    )
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.dtype == object:
        labels = np.frompyfunc(lambda text: text.decode(errors="replace") or None, 1, 1)(labels)
    kind = kind or kind_of(labels)
    if kind == "class" and labels.dtype.kind in "if" and negative_label != "class":
        labels = _without_negative(labels, negative_label)
    split = _split(labels, part, kind, seed)
    target, encoded = encode_labels(labels, split.train, kind)

    inputs = readable_schema(stored, label)
    quick = Reader(with_seeds(inputs, stored, is_seeded), reader.seed_set)

    def parse(records: tf.Tensor) -> tfgnn.GraphTensor:
        return quick.for_model(quick.whole(records), inputs)

    graph = streaming.sample(shards, split.train, parse)
    asked = with_seeds(inputs, stored, is_seeded)
    if is_seeded and _ID in stored.node_sets[node_set].features:
        asked.node_sets[node_set].features[_ID].CopyFrom(stored.node_sets[node_set].features[_ID])
    spec = graphs.DataSpec(
        inputs,
        "node" if is_seeded else "graph",
        target,
        node_set,
        transforms=(*encoding_steps(graph), *_DIRECTIONS[direction]),
        details={"records": text_format.MessageToString(asked)},
    )
    read = {**inputs.node_sets, **inputs.edge_sets}
    notes = [
        f"{name}: reads {', '.join(sorted(read[name].features)) or 'no feature'}"
        for name in sorted(read)
    ]
    for name, piece in sorted({**stored.node_sets, **stored.edge_sets}.items()):
        unread = set(piece.features) - {label, *(read[name].features if name in read else ())}
        if unread := {key for key in unread if not key.startswith("#")}:
            notes.append(f"{name}: left out {', '.join(sorted(unread))}")
    return streaming.StreamedData(
        spec=spec,
        graph=graph,
        labels=encoded,
        split=split,
        batch_size=batch_size,
        shards=shards,
        parse=parse,
        notes=(f"label {label}, of {holder or 'the context'}: {target.kind}", *notes),
    )


def _without_negative(labels: np.ndarray, meaning: str | None) -> np.ndarray:
    if meaning == "unknown":
        return np.where(labels < 0, None, labels)  # type: ignore[call-overload]
    try:
        return labels_and_kind(labels, "class")[0]
    except InputError as error:
        raise InputError(
            f"Is the label {np.nanmin(labels):g} a class, or does it mark records without a label? "
            "Give --negative_label=class or --negative_label=unknown."
        ) from error


def _read_labels(reader: Reader, records: tf.Tensor, holder: str | None, label: str) -> tf.Tensor:
    graph = reader.checked(records)
    values = (graph.node_sets[holder] if holder else graph.context)[label]
    if isinstance(values, tf.RaggedTensor) or values.shape.rank > 2:
        raise InputError(f"The label {label!r} needs one value or a fixed row of them.")
    is_on_nodes = holder is not None and holder == reader.seed_set
    return tf.gather(values, reader.seeds(graph)) if is_on_nodes else values


def _label_place(
    schema: tfgnn.GraphSchema, label: str, node_set: str | None
) -> tuple[str | None, str, bool]:
    """The node set with the label (None: the context), the one to predict on, and if by seeds."""
    everywhere = [schema.context, *schema.node_sets.values()]
    check_choice("label feature", label, {key for piece in everywhere for key in piece.features})
    holders = sorted(name for name, nodes in schema.node_sets.items() if label in nodes.features)
    node_sets = graphs.non_auxiliary(schema.node_sets)
    labelled = [name for name in holders if name in node_sets]
    has_seeds = SEED_EDGES in schema.edge_sets
    choices = [schema.edge_sets[SEED_EDGES].source] if has_seeds else labelled or node_sets
    if node_set is None and len(choices) != 1:
        raise InputError(f"Give the --node_set to predict on: one of {choices}.")
    node_set = node_set or choices[0]
    check_choice("node set", node_set, choices)
    if label in schema.context.features:
        return None, node_set, has_seeds
    if graphs.READOUT in holders:
        return graphs.READOUT, node_set, has_seeds
    check_choice("node set with the label", node_set, holders)
    return node_set, node_set, True


def _split(labels: np.ndarray, part: np.ndarray, kind: str, seed: int) -> Split:
    train, validation, test = (np.flatnonzero((part == k) & is_labelled(labels)) for k in range(3))
    if not part.any():
        return default_split(labels, kind, seed)
    if (part == 1).any():
        return Split(train, validation, test)
    classes = np.unique(labels[train], return_inverse=True)[1] if kind == "class" else None
    drawn = random_split(train, (0.2, 0), classes=classes, seed=seed)
    return Split(drawn.train, drawn.validation, test)


def predict_records(
    spec: graphs.DataSpec, answer: Callable[..., Any], path: Pattern
) -> pd.DataFrame:
    """A row for each record, which needs no label: its file, its number there, its seed's id.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a raw graph.
      path: The records; see `find_files`.
    """
    if "records" not in spec.details:
        raise InputError("This model was not trained on records.")
    schema = tfgnn.parse_schema(spec.details["records"])
    node_set = spec.node_set
    reader = Reader(schema, node_set if tasks.TASKS[spec.task].rows == "node" else None)
    frames = []
    done = collections.Counter[str]()
    for file, records in streaming.chunks(find_files(path)):
        try:
            graph = reader.checked(records)
        except tf.errors.InvalidArgumentError as error:
            raise streaming.bad_records(file, done[file], len(records), error) from error
        ids = {"file": [file] * len(records), "record": done[file] + 1 + np.arange(len(records))}
        if _ID in graph.node_sets[node_set].features:
            names = tf.gather(graph.node_sets[node_set][_ID], reader.seeds(graph)).numpy().ravel()
            ids["id"] = [n.decode(errors="replace") if isinstance(n, bytes) else n for n in names]
        outputs = answer(reader.for_model(graph, spec.schema))
        frames.append(prediction_frame(spec.target, outputs, ids))
        done[file] += len(records)
    if not frames:
        raise InputError(f"There are no records in {path}.")
    return pd.concat(frames, ignore_index=True)
