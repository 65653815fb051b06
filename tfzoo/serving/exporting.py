"""Writing the next version of a model."""

import contextlib
import functools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tfzoo import _versions, graphs, tasks
from tfzoo.errors import InputError
from tfzoo.serving import card, examples, signatures, stored, wire

# A weight of up to so many numbers is written into the signatures, as well as into the checkpoint.
_SMALL_WEIGHT = 1 << 14


def export(
    model: tasks.GraphModel,
    path: str | os.PathLike[str],
    *,
    recipe: Mapping[str, Any] | None = None,
    metrics: Mapping[str, Any] | None = None,
) -> Path:
    """Saves `model` under the next number in `path`, and returns that folder.

    The result needs neither tfzoo nor TF-GNN to load. A server never sees it half written.

    Args:
      model: From `create_model` or `load_model`.
      path: What TF Serving calls the model's base path.
      recipe: The config that trained it, for the card.
      metrics: Its scores, for the card.
    """
    if not isinstance(model, tasks.GraphModel):
        raise InputError(
            f"export takes a model from create_model, not a {type(model).__name__}. Register a "
            "layer of your own in tfzoo.layers.CONVS, or save with tf.saved_model.save."
        )
    served = model.plain_copy()
    for name, weight in served.named_weights().items():
        if weight.dtype.is_floating and not tf.reduce_all(tf.math.is_finite(weight)):
            raise InputError(f"The weight {name} is not finite, so there is no model to export.")
    manifest = {
        "format_version": stored.FORMAT_VERSION,
        "tfzoo_version": tfzoo.__version__,
        "model": model.get_config(),
        "readout": model.head.readout_sets(),
        "recipe": recipe,
        "metrics": metrics,
    }
    with _small_weights_as_constants(served):
        functions, graph = signatures.signatures(served), signatures.example_graph(served)
    inputs = {name: form.from_graph(graph) for name, form in signatures.requests(served).items()}
    inputs[signatures.EXAMPLES] = {signatures.EXAMPLES: tf.constant([examples.serialize(graph)])}
    request = wire.rest_request(signatures.DEFAULT, inputs[signatures.DEFAULT])
    texts = {
        "tfzoo.json": json.dumps(manifest, indent=1),
        "example_request.json": request,
        "MODEL_CARD.md": card.write(served, manifest, functions),
    }
    base = Path(path).expanduser()
    with _versions.new_version(base) as folder:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(stored.weights_of(served), str(folder), functions, options)
        extra = folder / stored.EXTRA
        extra.mkdir()
        for name, text in texts.items():
            (extra / name).write_text(text + "\n", encoding="utf-8")
        tfgnn.write_schema(graphs.schema_of(graph), str(folder / stored.SCHEMA))
        with tf.io.TFRecordWriter(str(extra / "tf_serving_warmup_requests")) as records:
            for name, tensors in inputs.items():
                records.write(wire.warmup_record(name, tensors))
    return _versions.versions(base)[-1]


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
