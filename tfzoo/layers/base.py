"""The base of all tfzoo layers."""

import base64
import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn
from tensorflow.core.protobuf.struct_pb2 import StructuredValue

from tfzoo import _compat
from tfzoo.graphs import DataSpec
from tfzoo.layers.docstrings import with_inherited_arguments

_DATA_SPEC = "tfzoo.data_spec"


class Layer(tf.keras.layers.Layer):
    """A Keras layer whose config is the arguments it was made with, so none is listed twice.

    A subclass in tfzoo also inherits the descriptions of the arguments that it passes on, so that
    `help` lists them all.
    """

    _arguments: dict[str, Any]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        package = "tfzoo" if cls.__module__.startswith("tfzoo.") else "Custom"
        tf.keras.saving.register_keras_serializable(package)(cls)
        if package == "tfzoo" and cls.__doc__:
            cls.__doc__ = with_inherited_arguments(cls)
        if package == "Custom" and "build" in vars(cls):
            cls.build = _with_first_call(cls.build)  # type: ignore[method-assign, assignment]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        names = list(inspect.signature(cls.__init__).parameters)[1:]
        # Around Keras's attribute tracking, which would wrap the lists and dicts in here.
        vars(layer)["_arguments"] = {**dict(zip(names, args, strict=False)), **kwargs}
        return layer

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 2 and is_graph(args[0]) and self._takes_states():
            # Keras cannot name the arguments of a decorated `call`, and would save no such input.
            kwargs["states"] = args[1]
            args = args[:1]
        result = super().__call__(*args, **kwargs)
        if args and not isinstance(self._build_input_shape, str) and is_graph(args[0]):
            self._remember_call(args, kwargs)
        return result

    @tf.autograph.experimental.do_not_convert
    def _takes_states(self) -> bool:
        return list(inspect.signature(self.call).parameters)[1:2] == ["states"]

    @tf.autograph.experimental.do_not_convert
    def _remember_call(self, args: tuple, kwargs: dict[str, Any]) -> None:
        """Keras rebuilds a saved layer from its input's shape, which says nothing of a graph."""
        options = {name: value for name, value in kwargs.items() if name != "training"}
        self._build_input_shape = encoded(tf.nest.map_structure(_spec_or_value, (args, options)))

    def build(self, input_shape: Any) -> None:
        """Makes the weights of a layer that Keras is loading, by tracing its first call again.

        Args:
          input_shape: A shape, or the text in which the layer remembered its first call.
        """
        self.built = True
        if isinstance(input_shape, str):
            self._build_input_shape = input_shape
            args, kwargs = decoded(input_shape)
            call = tf.function(lambda *a, **k: self(*a, **k), autograph=False)
            call.get_concrete_function(*args, **kwargs)

    def build_from_config(self, config: dict[str, Any]) -> None:
        if isinstance(config["input_shape"], str):
            self.build(config["input_shape"])
        else:
            super().build_from_config(config)

    def get_config(self) -> dict[str, Any]:
        arguments = serialized(self._arguments)
        accepted = inspect.signature(type(self).__init__).parameters.values()
        if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in accepted):
            return arguments
        policy = self.dtype_policy.name
        return {**arguments, "name": self.name, "trainable": self.trainable, "dtype": policy}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**deserialized(config))

    @contextlib.contextmanager
    def creating_weights(self) -> Iterator[None]:
        """For weights made on first use: Keras's `build` sees no feature widths in a graph."""
        with tf.init_scope(), tf.name_scope(self.name):
            yield


def _with_first_call(build: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    """A subclass's own `build`, followed by `Layer.build` if Keras is loading the layer."""

    @functools.wraps(build)
    def both(layer: Layer, input_shape: Any) -> None:
        is_loading = isinstance(input_shape, str)
        build(layer, tf.TensorShape([]) if is_loading else input_shape)
        if is_loading:
            Layer.build(layer, input_shape)

    return both


def is_graph(value: Any) -> bool:
    """Whether `value` is a GraphTensor, or stands for one while a functional model is built.

    Args:
      value: Anything.
    """
    is_symbolic = isinstance(getattr(value, "type_spec", None), tfgnn.GraphTensorSpec)
    return is_symbolic or isinstance(value, tfgnn.GraphTensor)


def _spec_or_value(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "type_spec", None) or tf.type_spec_from_value(value)


def encoded(specs: Any) -> str:
    """A nest of type specs and plain values as text. Keras's JSON takes no spec of a graph.

    Args:
      specs: Type specs and plain values, in any nest.
    """
    proto = _compat.structure_to_proto(specs)
    return base64.b64encode(proto.SerializeToString()).decode()


def decoded(text: str) -> Any:
    """The inverse of `encoded`.

    Args:
      text: From `encoded`.
    """
    proto = StructuredValue.FromString(base64.b64decode(text))
    return _compat.structure_from_proto(proto)


def serialized(value: Any) -> Any:
    """Options as JSON. Keras's own function takes no plain values while it writes a SavedModel.

    Args:
      value: An option, or a nest of them.
    """
    if isinstance(value, Mapping):
        return {key: serialized(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [serialized(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, DataSpec):
        return {_DATA_SPEC: value.to_json()}
    is_plain = value is None or isinstance(value, str | int | float)
    return value if is_plain else serialized(tf.keras.saving.serialize_keras_object(value))


def deserialized(value: Any) -> Any:
    """The inverse of `serialized`.

    Args:
      value: From `serialized`.
    """
    if isinstance(value, Mapping) and _DATA_SPEC in value:
        return DataSpec.from_json(value[_DATA_SPEC])
    if isinstance(value, Mapping) and "class_name" in value:
        return tf.keras.saving.deserialize_keras_object(value)
    if isinstance(value, Mapping):
        return {key: deserialized(item) for key, item in value.items()}
    return [deserialized(item) for item in value] if isinstance(value, list) else value
