"""Taking out of a traced step whatever is the same in every step.

Full-batch training gives each step the same graph, so its order, degrees, sparse matrices and
their transposes need computing only once. What counts as the same is read off the trace: a value
that depends on a variable or on a random number, as under dropout, stays in the step.
"""

import contextvars
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import tensorflow as tf

from tfzoo import _compat

T = TypeVar("T")

# Inputs of up to this many numbers, such as sizes, are known to the code that is traced.
_SMALL = 128


class _Trace:
    """Sorts the ops of a growing trace: which are `fixed`, and which of those are `derived`."""

    def __init__(self, given: Iterable[tf.Operation]) -> None:
        self.graph = tf.compat.v1.get_default_graph()
        self.fixed = set(given)
        self.derived = set(given)
        self._seen = 0

    def catch_up(self) -> None:
        ops = self.graph.get_operations()
        for op in ops[self._seen :]:
            parents = {tensor.op for tensor in op.inputs}.union(op.control_inputs)
            if parents <= self.fixed and _is_pure(op):
                self.fixed.add(op)
                if parents & self.derived:
                    self.derived.add(op)
        self._seen = len(ops)


_TRACE: contextvars.ContextVar[_Trace | None] = contextvars.ContextVar("trace", default=None)


def is_hoisted(*tensors: tf.Tensor) -> bool:
    """Whether work on these tensors alone is done once, so that any preparation of them pays.

    Args:
      *tensors: Of the current trace.
    """
    trace = _TRACE.get()
    if trace is None or trace.graph is not tf.compat.v1.get_default_graph():
        return False
    trace.catch_up()
    return all(tf.is_symbolic_tensor(t) and t.op in trace.fixed for t in tensors)


def with_constant_input(step: Callable[[Any], T], example: Any) -> T:
    """`step(example)` in a `tf.function`, with what follows from `example` alone done now.

    Args:
      step: What to trace.
      example: A nest of eager tensors, graphs among them.
    """
    tensors = tf.nest.flatten(example, expand_composites=True)
    # Unlike a capture, a placeholder does not keep a tensor alive that the step no longer reads.
    inputs = [
        tf.constant(t.numpy(), t.dtype)
        if t.shape.num_elements() <= _SMALL
        else tf.compat.v1.placeholder(t.dtype, t.shape)
        for t in tensors
    ]
    given = {symbol.op: value for symbol, value in zip(inputs, tensors, strict=True)}
    trace = _Trace(given)
    token = _TRACE.set(trace)
    try:
        result = step(tf.nest.pack_sequence_as(example, inputs, expand_composites=True))
    finally:
        _TRACE.reset(token)

    trace.catch_up()
    ops = trace.graph.get_operations()
    gone = {op for op in trace.derived if op.type != "Assert"}
    kept = [op for op in ops if op not in gone]
    uses = [
        (op, position, tensor)
        for op in kept
        for position, tensor in enumerate(op.inputs)
        if tensor.op in gone
    ]
    outputs = tf.nest.flatten(result)
    wanted = [t for _, _, t in uses] + [
        t for t in outputs if tf.is_symbolic_tensor(t) and t.op in gone
    ]
    names = list(dict.fromkeys(tensor.name for tensor in wanted))
    values = _evaluate([op for op in ops if op in trace.fixed], given, names)
    for op, position, tensor in uses:
        _compat.replace_input(op, position, trace.graph.capture(values[tensor.name]))
    for op in kept:
        if not gone.isdisjoint(waits_for := op.control_inputs):
            _compat.replace_control_inputs(op, [other for other in waits_for if other not in gone])
    outputs = [values.get(t.name, t) if tf.is_symbolic_tensor(t) else t for t in outputs]
    return tf.nest.pack_sequence_as(result, outputs)


def _is_pure(op: tf.Operation) -> bool:
    calls_a_function = any(
        attribute.type.endswith(("func", "func)")) for attribute in op.op_def.attr
    )
    is_stateless = not op.op_def.is_stateful or op.type == "Assert"
    return is_stateless and not calls_a_function and op.type != "Placeholder"


def _evaluate(
    ops: list[tf.Operation], given: dict[tf.Operation, tf.Tensor], names: list[str]
) -> dict[str, tf.Tensor]:
    definition = tf.compat.v1.GraphDef(versions=ops[0].graph.graph_def_versions)
    for op in ops:
        definition.node.append(op.node_def)
        definition.node[-1].attr.pop("_class", None)

    def constants() -> list[tf.Tensor]:
        feeds = {op.outputs[0].name: tf.convert_to_tensor(value) for op, value in given.items()}
        return tf.graph_util.import_graph_def(definition, feeds, names)

    with tf.init_scope():
        return (
            dict(zip(names, tf.compat.v1.wrap_function(constants, [])(), strict=True))
            if names
            else {}
        )
