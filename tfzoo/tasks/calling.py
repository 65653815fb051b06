"""Calling traced functions without the argument matching that takes longer than a small graph."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def direct(function: tf.types.experimental.ConcreteFunction) -> Callable[..., Any]:
    """`function` on flat tensors that are known to fit it. No gradient tape sees the call."""
    call, captured = function.inference_fn.call_flat, function.captured_inputs
    # Reading `function` here also keeps it registered with the runtime.
    return lambda *tensors: tf.nest.pack_sequence_as(
        function.structured_outputs, call(*tensors, *captured)
    )
