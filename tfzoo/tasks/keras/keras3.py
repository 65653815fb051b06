"""Keras 3 objects fail obscurely inside a Keras 2 model, so they are turned away by name."""

from typing import Any

import tensorflow as tf

from tfzoo.errors import InputError


def refuse(*objects: Any) -> None:
    """Raises for any Keras 3 object in these nests."""
    for item in tf.nest.flatten(objects):
        if any(base.__module__.startswith("keras.src.") for base in type(item).__mro__):
            raise InputError(
                f"{type(item).__name__} is from Keras 3, and tfzoo's models are Keras 2, as TF-GNN "
                "requires. Take it from `tf.keras` after `import tfzoo`, or from `tf_keras`."
            )
