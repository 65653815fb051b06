"""Calling traced functions without the argument matching that takes longer than a small graph."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn


def direct(function: tf.types.experimental.ConcreteFunction) -> Callable[..., Any]:
    """`function` on flat tensors that are known to fit it. No gradient tape sees the call."""
    call = function.inference_fn.call_flat
    captured = function.captured_inputs
    # Reading `function` here also keeps it registered with the runtime.
    return lambda *tensors: tf.nest.pack_sequence_as(
        function.structured_outputs, call(*tensors, *captured)
    )


def direct_by_spec(
    function: tf.types.experimental.PolymorphicFunction,
) -> Callable[[tfgnn.GraphTensor], Any]:
    """`function` of one eager graph. It remembers which trace serves each recent spec."""

    @functools.lru_cache(maxsize=256)
    def trace_for(spec: tfgnn.GraphTensorSpec) -> Callable[..., Any]:
        return direct(function.get_concrete_function(spec))

    return lambda graph: trace_for(graph.spec)(*tf.nest.flatten(graph, expand_composites=True))
