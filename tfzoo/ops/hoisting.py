"""Taking out of a traced step whatever is the same in every step.

Full-batch training gives each step the same graph, so its order, degrees, sparse matrices and
their transposes need computing only once. What counts as the same is read off the trace: a value
that depends on a variable or on a random number, as under dropout, stays in the step.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

T = TypeVar("T")


def with_constant_input(step: Callable[[Any], T], example: Any) -> T:
    """`step(example)` in a `tf.function`, with what follows from `example` alone done now."""
    graph = tf.compat.v1.get_default_graph()
    tensors = tf.nest.flatten(example, expand_composites=True)
    inputs = [tf.convert_to_tensor(tensor) for tensor in tensors]
    result = step(tf.nest.pack_sequence_as(example, inputs, expand_composites=True))

    given = {symbol.op: value for symbol, value in zip(inputs, tensors, strict=True)}
    fixed, derived = set(given), set()
    for op in graph.get_operations():
        parents = {tensor.op for tensor in op.inputs}.union(op.control_inputs)
        if op not in given and parents <= fixed and _is_pure(op):
            fixed.add(op)
            if any(parent in derived or parent in given for parent in parents):
                derived.add(op)
    uses = [
        (op, position, tensor)
        for op in graph.get_operations()
        if op not in derived or op.type == "Assert"
        for position, tensor in enumerate(op.inputs)
        if tensor.op in derived
    ]
    names = list(dict.fromkeys(tensor.name for _, _, tensor in uses))
    values = _evaluate([op for op in graph.get_operations() if op in fixed], given, names)
    for op, position, tensor in uses:
        op._update_input(position, graph.capture(values[tensor.name]))
    return result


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
