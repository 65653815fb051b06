"""The base of all tfzoo layers."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import tensorflow as tf


class Layer(tf.keras.layers.Layer):
    """A Keras layer whose config is the arguments it was made with, so none is listed twice."""

    _arguments: dict[str, Any]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        package = "tfzoo" if cls.__module__.startswith("tfzoo.") else "Custom"
        tf.keras.saving.register_keras_serializable(package)(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        names = list(inspect.signature(cls.__init__).parameters)[1:]
        # Around Keras's attribute tracking, which would wrap the lists and dicts in here.
        vars(layer)["_arguments"] = {**dict(zip(names, args, strict=False)), **kwargs}
        return layer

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


def serialized(value: Any) -> Any:
    """Options as JSON. Keras's own function takes no plain values while it writes a SavedModel."""
    if isinstance(value, Mapping):
        return {key: serialized(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [serialized(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    is_plain = value is None or isinstance(value, str | int | float)
    return value if is_plain else tf.keras.saving.serialize_keras_object(value)


def deserialized(value: Any) -> Any:
    """The inverse of `serialized`."""
    if isinstance(value, Mapping) and "class_name" in value:
        return tf.keras.saving.deserialize_keras_object(value)
    if isinstance(value, Mapping):
        return {key: deserialized(item) for key, item in value.items()}
    return [deserialized(item) for item in value] if isinstance(value, list) else value
