"""What depends on the trace an op is built in: the lowering, memoisation and assertions."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ParamSpec, TypeVar

import tensorflow as tf

from tfzoo import _compat

P = ParamSpec("P")
T = TypeVar("T")


def in_xla() -> bool:
    """Whether to use gather and segment ops: XLA has no kernels for CSR matrices."""
    return _compat.in_xla()


_FORWARD_ONLY = contextvars.ContextVar("forward_only", default=False)
_NEVER_SAVED = contextvars.ContextVar("never_saved", default=False)


@contextlib.contextmanager
def _setting(variable: contextvars.ContextVar[bool], value: bool) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def forward_only(promised: bool = True) -> contextlib.AbstractContextManager[None]:
    """Promises that no gradient is taken of what runs meanwhile, which makes a faster trace.

    Around a backward pass, it promises that no second derivative is taken.

    Args:
      promised: False takes an outer promise back, for code that may differentiate on its own.
    """
    return _setting(_FORWARD_ONLY, promised)


def is_forward_only() -> bool:
    """Whether `forward_only` is promised."""
    return _FORWARD_ONLY.get()


def never_saved() -> contextlib.AbstractContextManager[None]:
    """Promises that a trace runs in this process alone, so it may use this build's own kernels."""
    return _setting(_NEVER_SAVED, True)


def is_never_saved() -> bool:
    """Whether `never_saved` is promised."""
    return _NEVER_SAVED.get()


def custom_gradient(function: Callable[..., tuple[Any, Any]]) -> Callable[..., Any]:
    """`tf.custom_gradient`, but for `forward_only`. Pass every tensor it uses as an argument.

    The backward function must itself be differentiable, or second derivatives come out wrong.

    Args:
      function: Returns its result, and the function that gives the gradients.
    """
    with_gradient = tf.custom_gradient(function)
    return lambda *args: function(*args)[0] if _FORWARD_ONLY.get() else with_gradient(*args)


def _identity(value: Any) -> Hashable:
    return value if isinstance(value, str | int | tf.DType) else ("object", id(value))


def per_trace(function: Callable[P, T]) -> Callable[P, T]:
    """Memoises `function` on the identity of its arguments, for as long as one trace lasts.

    A result is visible in the loops and conds nested in the graph that made it, never outside.
    Only for results that need no gradient: a tape opened later would not see how they were made.

    Args:
      function: Of tensors, plain values and other objects.
    """

    @functools.wraps(function)
    def memoised(*args: P.args, **kwargs: P.kwargs) -> T:
        if not tf.inside_function():
            return function(*args, **kwargs)
        key = (function, tuple(kwargs), *map(_identity, (*args, *kwargs.values())))
        innermost = tf.compat.v1.get_default_graph()
        graph = innermost
        while graph is not None:
            if key in getattr(graph, "_tfzoo_memo", ()):
                return graph._tfzoo_memo[key][0]
            graph = getattr(graph, "outer_graph", None)
        result = function(*args, **kwargs)
        innermost._tfzoo_memo = getattr(innermost, "_tfzoo_memo", {})
        # Holding the arguments keeps their ids from being reused.
        innermost._tfzoo_memo[key] = (result, args, kwargs)
        return result

    return memoised


def checked(value: tf.Tensor, condition: tf.Tensor, *message: Any) -> tf.Tensor:
    """`value`, which nothing can read before `condition` is seen to hold. XLA checks nothing.

    Args:
      value: Any tensor.
      condition: A boolean scalar.
      *message: Texts and tensors to show if it is false.
    """
    if in_xla():
        return value
    # tf.debugging wraps this op in a cond, which is slow to trace.
    check = tf.raw_ops.Assert(condition=condition, data=[tf.convert_to_tensor(m) for m in message])
    with tf.control_dependencies([check]):
        return tf.identity(value)


def rows(x: tf.Tensor | tf.SparseTensor) -> int | tf.Tensor:
    """The first dimension: a Python number where it is known while tracing.

    Args:
      x: Dense or sparse.
    """
    return tf.shape(x)[0] if x.shape[0] is None else x.shape[0]
