"""A user's own Keras layer as a backbone."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import InputError, check_at_least
from tfzoo.graphs.hops import HOPS
from tfzoo.layers.base import deserialized, encoded, serialized
from tfzoo.layers.functional import GraphInputLayer
from tfzoo.models.registry import ModelEntry
from tfzoo.models.stack import EMBEDDING

# The most numbers that sparse features are made dense to: 4 GB.
MAX_DENSE = 2**30
_NO_CONFIG = "without_config"
# `create_model` builds and compiles. Keras would do so from a shape, which a graph does not have.
_LEFT_OUT = ("build_config", "build_input_shape", "compile_config")


class Custom(layers.Layer):
    """What `create_model(layer, data)` puts around the layer.

    Args:
      spec: Of the data.
      layer: A Keras layer or model. It takes a GraphTensor, and returns one with a new
        `hidden_state` of any width on the nodes, or just those `[nodes, width]` states.
      output_units: The width of a linear map of those states; None ends on them.
      hops: How far the layer reads along the edges that lead to a node, which a sampler needs to
        know. By default its own attribute `hops`, if it has one.
      sparse: Whether the layer gets sparse node features as they are, which tfzoo's convolutions
        and `graphs.states` read, and not as a dense `hidden_state`. By default only tfzoo's own
        layers do, and a functional model whose input is sparse.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> tfzoo.create_model(tfzoo.layers.GCNConv(8), data, hops=1).backbone.hops
      1
    """

    def __init__(
        self,
        spec: graphs.DataSpec,
        layer: tf.keras.layers.Layer,
        *,
        output_units: int | None = None,
        hops: int | None = None,
        sparse: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        # A convolution's `hops` is an option, such as the length of a walk in both directions.
        if hops is None and not isinstance(layer, layers.Conv):
            hops = getattr(layer, "hops", None)
        check_at_least(0, hops=hops or 0)
        self.layer = layer
        self.hops = hops
        self.sparse = _reads_sparse(layer) if sparse is None else sparse
        relation: Mapping[str, Any] = spec.details.get("relation", {})
        ends = {relation.get(end, spec.node_set) for end in ("source", "target")}
        self.node_sets = tuple(sorted(ends))
        self.last = [
            layers.Linear(output_units, dtype=self.dtype_policy) for _ in ends if output_units
        ]

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        # With this feature, a stack inside the layer would drop the nodes that it needs no more.
        context = {name: value for name, value in graph.context.features.items() if name != HOPS}
        given = graph.replace_features(context=context)
        given = given if self.sparse else _with_dense_states(given)
        # The layer may take gradients of its own, as a force field does.
        with ops.forward_only(False):
            result = _with_autograph()(self.layer, given, training)
        if not isinstance(result, tfgnn.GraphTensor):
            states = self._checked(result, given, self.node_sets[0], len(self.node_sets) == 1)
            result = graphs.with_features(given, {self.node_sets[0]: {tfgnn.HIDDEN_STATE: states}})
        if not self.last:
            return result
        features = {}
        for name, linear in zip(self.node_sets, self.last, strict=True):
            x = self._checked(graphs.states(result.node_sets[name]), given, name)
            features[name] = {tfgnn.HIDDEN_STATE: linear(ops.cast(x, self.compute_dtype))}
            if not isinstance(x, tf.SparseTensor):
                features[name][EMBEDDING] = x
        return graphs.with_features(graph, features)

    def _checked(
        self, states: Any, graph: tfgnn.GraphTensor, node_set: str, is_enough: bool = True
    ) -> ops.States:
        nodes = graph.node_sets[node_set].spec.total_size
        is_matrix = tf.is_tensor(states) and states.shape.rank == 2
        if not (is_enough and is_matrix and states.shape[:1].is_compatible_with([nodes])):
            raise InputError(
                f"{type(self.layer).__name__} must return a GraphTensor whose `hidden_state` is "
                f"[nodes, width] on {' and '.join(self.node_sets)}, with a row for every node; "
                "or for one node set, just those states. "
                f"It gave {getattr(states, 'shape', type(states).__name__)}."
            )
        return states


ENTRY = ModelEntry(Custom, tasks=("node", "edge", "link", "graph", "unsupervised"))


def _call(layer: tf.keras.layers.Layer, graph: tfgnn.GraphTensor, training: bool | None) -> Any:
    return layer(graph, training=training)


@functools.cache
def _with_autograph() -> Callable[..., Any]:
    """tfzoo traces without AutoGraph, and a Keras layer may count on it for its `if` and `for`."""
    return tf.autograph.to_graph(_call, recursive=False)


def _reads_sparse(layer: tf.keras.layers.Layer) -> bool:
    inputs = getattr(layer, "inputs", None)
    if inputs and isinstance(inputs[0].type_spec, tfgnn.GraphTensorSpec):
        node_sets = inputs[0].type_spec.node_sets_spec.values()
        return any(graphs.sparse_width(nodes.features_spec) for nodes in node_sets)
    return isinstance(layer, layers.Conv) or type(layer).__module__.startswith("tfzoo.")


def _with_dense_states(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    features = {}
    for name, nodes in graph.node_sets.items():
        if graphs.sparse_width(nodes.features):
            x = graphs.states(nodes)
            message = (
                f"These sparse features are over {MAX_DENSE:,} numbers when dense. Read them "
                "with tfzoo's convolutions or tfzoo.graphs.states, and pass sparse=True."
            )
            shape = ops.checked(x.dense_shape, tf.reduce_prod(x.dense_shape) <= MAX_DENSE, message)
            dense = tf.ensure_shape(tf.scatter_nd(x.indices, x.values, shape), x.shape)
            features[name] = {tfgnn.HIDDEN_STATE: dense}
    return graphs.with_features(graph, features)


def layer_config(layer: tf.keras.layers.Layer) -> dict[str, Any]:
    """JSON from which `layer_from_config` makes a new float32 layer of the same kind.

    Args:
      layer: If Keras cannot serialize it, the result says why: an export runs without it.
    """
    try:
        config = serialized(layer)
    except (NotImplementedError, TypeError, ValueError) as error:
        return {"class_name": type(layer).__name__, _NO_CONFIG: str(error).strip().split("\n")[0]}
    inputs = {p.name: p for p in layer.submodules if isinstance(p, tf.keras.layers.InputLayer)}
    for entry in _entries(config):
        if entry["class_name"] == "InputLayer" and "type_spec" in entry["config"]:
            part = inputs[entry["config"]["name"]]
            entry.update(serialized(GraphInputLayer(encoded(part.output.type_spec), part.name)))
    return _plain(config)


def layer_from_config(config: Mapping[str, Any]) -> tf.keras.layers.Layer:
    """The inverse of `layer_config`.

    Args:
      config: Its classes must be importable, or registered with Keras.
    """
    problem = f"This model's layer {config['class_name']} cannot be rebuilt"
    without = "`tfzoo.predict` and TF Serving run an export without it."
    if _NO_CONFIG in config:
        raise InputError(f"{problem}: give it a `get_config`. {without} ({config[_NO_CONFIG]})")
    try:
        with tf.keras.utils.custom_object_scope(_importable_layers(config)):
            return deserialized(config)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{problem}: make its classes importable, or register them with "
            f"`tf.keras.saving.register_keras_serializable`. {without}"
        ) from error


def copy_of(layer: tf.keras.layers.Layer) -> tf.keras.layers.Layer:
    """A new float32 layer of the same kind, without weights.

    Args:
      layer: Its classes need be neither importable nor registered.
    """
    classes = {type(part).__name__: type(part) for part in (layer, *layer.submodules)}
    own = {name: kind for name, kind in classes.items() if "tf_keras." not in kind.__module__}
    with tf.keras.utils.custom_object_scope(own):
        return layer_from_config(layer_config(layer))


def _entries(config: Any) -> Iterator[dict[str, Any]]:
    """The serialized objects in a config, at any depth."""
    if isinstance(config, dict) and {"class_name", "config"} <= config.keys():
        yield config
    if isinstance(config, dict | list):
        for item in config.values() if isinstance(config, dict) else config:
            yield from _entries(item)


def _importable_layers(config: Mapping[str, Any]) -> dict[str, type]:
    """Keras imports the class of a model, but not those of the layers in it."""
    found = {}
    for entry in _entries(config):
        name = entry.get("registered_name")
        if name and entry.get("module") and not tf.keras.saving.get_registered_object(name):
            with contextlib.suppress(ImportError):
                kind = getattr(importlib.import_module(entry["module"]), entry["class_name"], None)
                if isinstance(kind, type) and issubclass(kind, tf.keras.layers.Layer):
                    found[name] = kind
    return found


def _plain(config: Any) -> Any:
    if isinstance(config, list):
        return [_plain(item) for item in config]
    if not isinstance(config, Mapping):
        return config
    return {
        key: "float32" if key == "dtype" and "mixed_" in str(item) else _plain(item)
        for key, item in config.items()
        if key not in _LEFT_OUT
    }
