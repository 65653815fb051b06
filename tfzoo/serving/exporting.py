"""Writing the next version of a model."""

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tfzoo import _compat, _versions, graphs, tasks
from tfzoo.data.problems.node import NodeData, showing_labels
from tfzoo.errors import InputError, check_at_least, local_path
from tfzoo.graphs.transforms.neighbor_labels import KNOWN_LABEL
from tfzoo.serving import (
    by_id,
    card,
    dated,
    large_graphs,
    new_nodes,
    privacy,
    signatures,
    stored,
    wire,
)
from tfzoo.serving.named_graphs import GraphSource, NamedGraph
from tfzoo.serving.neighborhoods import request_hops
from tfzoo.serving.request import Request
from tfzoo.serving.stored_graphs import StoredGraph
from tfzoo.tasks.heads.link import LinkHead

# A weight of up to so many numbers is written into the signatures, as well as into the checkpoint.
_SMALL_WEIGHT = 1 << 14
_TOP_K = 10


def export(
    model: tasks.GraphModel,
    path: str | os.PathLike[str],
    *,
    with_graph: GraphSource | None = None,
    top_k: int | None = None,
    recipe: Mapping[str, Any] | None = None,
    metrics: Mapping[str, Any] | None = None,
) -> Path:
    """Saves `model` under the next number in `path`, and returns that folder.

    The result needs neither tfzoo nor TF-GNN to load. A server never sees it half written.

    Args:
      model: From `create_model` or `load_model`.
      path: What TF Serving calls the model's base path.
      with_graph: A graph for the export to hold, so that it answers for ids and for new nodes:
        data, a raw graph, or `{"nodes": ..., "edges": ...}` tables as `predict` takes them.
      top_k: How many recommendations a link model with a graph gives; by default 10.
      recipe: The config that trained it, for the card. Absolute paths are left out.
      metrics: Its scores, for the card.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> folder = tfzoo.export(tfzoo.create_model("gcn", data), "karate", with_graph=data)
      >>> tfzoo.serving.LocalPredictor(folder).by_id(["33", "nobody"])["known"]
      array([ True, False])
    """
    if not isinstance(model, tasks.GraphModel):
        raise InputError(
            f"export takes a model from create_model, not a {type(model).__name__}. Register a "
            "layer of your own in tfzoo.layers.CONVS, or save with tf.saved_model.save."
        )
    base = local_path(path)
    _check_graph_options(model, with_graph, top_k)
    served = model.plain_copy()
    for name, weight in served.named_weights().items():
        if weight.dtype.is_floating and not tf.reduce_all(tf.math.is_finite(weight)):
            raise InputError(f"The weight {name} is not finite, so there is no model to export.")
    manifest = {
        "format_version": stored.FORMAT_VERSION,
        "tfzoo_version": tfzoo.__version__,
        "model": model.get_config(),
        "readout": model.head.readout_sets(),
        "hops": request_hops(model),
        "recipe": privacy.without_paths(recipe),
        "metrics": metrics,
    }
    root = stored.weights_of(served)
    chosen = signatures.signatures(served)
    if with_graph is not None and "dated" in model.spec.details:
        further, held, manifest["graph"] = dated.held_results(served, with_graph)
        chosen |= further
        root.graph = held.variables
    elif with_graph is not None:
        held = StoredGraph(_fitting_graph(served, with_graph))
        chosen |= by_id.signatures(served, held, top_k or _TOP_K)
        root.graph = held.variables
        manifest["graph"] = {
            "nodes": large_graphs.total_size(held.named.graph.node_sets),
            "edges": large_graphs.total_size(held.named.graph.edge_sets),
            "top_k": top_k,
            "new_node_obstacle": new_nodes.obstacle(served, held.named.graph),
        }
    with _small_weights_as_constants(served):
        functions = {name: signature.traced() for name, signature in chosen.items()}
    graph = signatures.example_graph(served)
    request = signatures.requests(served)[signatures.DEFAULT].from_graph(graph)
    with _versions.new_version(base) as folder:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        with _compat.encoding_graph_specs():
            tf.saved_model.save(root, str(folder), functions, options)
        extra = folder / stored.EXTRA
        extra.mkdir()
        tfgnn.write_schema(graphs.schema_of(graph), str(folder / stored.SCHEMA))
        texts = {
            "tfzoo.json": json.dumps({**manifest, "checksums": stored.checksums(folder)}, indent=1),
            "example_request.json": wire.rest_request(signatures.DEFAULT, request),
            "MODEL_CARD.md": card.write(served, manifest, functions),
        }
        for name, text in texts.items():
            (extra / name).write_text(text + "\n", encoding="utf-8")
        with tf.io.TFRecordWriter(str(folder / stored.WARMUP)) as records:
            for name, signature in chosen.items():
                if signature.warms_up:
                    records.write(wire.warmup_record(name, signature.example_request()))
    return _versions.versions(base)[-1]


def _check_graph_options(model: tasks.GraphModel, with_graph: Any, top_k: int | None) -> None:
    has_ids = tasks.TASKS[model.spec.task].rows in ("node", "pair") or "dated" in model.spec.details
    if with_graph is not None and not has_ids:
        raise InputError(
            f"with_graph is for tasks on the nodes or edges of one graph, not a {model.spec.task} "
            "task."
        )
    if top_k is not None:
        check_at_least(1, top_k=top_k)
        if with_graph is None or not isinstance(model.head, LinkHead):
            raise InputError("top_k is for a link model that is exported with its graph.")


def _fitting_graph(model: tasks.GraphModel, source: GraphSource) -> NamedGraph:
    """The graph, with just the sets and features of the model's schema, and finite values."""
    if (
        isinstance(source, NodeData)
        and KNOWN_LABEL in source.graph.node_sets[source.spec.node_set].features
    ):
        # Training shows only its own part of the labels, and `predict` all of them.
        shown = showing_labels(
            source.graph, source.spec, source.labels, np.arange(len(source.labels))
        )
        source = dataclasses.replace(source, graph=shown)
    named = NamedGraph.of(model.spec, source)
    if not all(len(named.ids.get(name, ())) for name in model.head.readout_sets().values()):
        raise InputError(f"The graph to export has no {model.spec.node_set}.")
    if graphs.host_steps(model.spec.transforms) or named.graph.num_components != 1:
        return named
    request = Request(
        model.spec.schema, sparse=True, may_be_missing=signatures.may_be_missing(model)
    )
    try:
        return NamedGraph(request.to_graph(request.from_graph(named.graph)), named.ids)
    except (KeyError, tf.errors.InvalidArgumentError) as error:
        raise InputError(f"The graph to export does not fit the model: {error}") from error


@contextlib.contextmanager
def _small_weights_as_constants(model: tasks.GraphModel) -> Iterator[None]:
    """Lets a server fold what follows from them alone, a third of the work on a small graph."""
    small = [w for w in model.named_weights().values() if w.shape.num_elements() <= _SMALL_WEIGHT]
    for weight in small:
        weight.value = functools.partial(tf.constant, weight.numpy())
    try:
        yield
    finally:
        for weight in small:
            del weight.value
