"""The steps from a raw graph to a model's input. Training and the export run the same code."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.errors import check_options, choose, parameter_names
from tfzoo.graphs.features import with_features
from tfzoo.graphs.names import IS_PREPROCESSED

Steps = Sequence[Mapping[str, Any]]
Function = TypeVar("Function", bound=Callable[..., tfgnn.GraphTensor])


@dataclasses.dataclass(frozen=True)
class Transform:
    """A registered step.

    Attributes:
      function: `(graph, **JSON options) -> graph`, without trainable weights. It must treat
        merged graphs as it would each alone.
      host_only: Why TensorFlow ops cannot do it, if so; an export then cannot hold it.
      hops: How far from a node it reads the raw graph: 0 for the node or edge itself, 1 for its
        edges and its neighbours' raw features. None if there is no such limit, if it adds nodes,
        or if it reads at other nodes what an earlier step made of their edges. A model with such
        a step is always given the whole graph, where a neighbourhood would be faster.
    """

    function: Callable[..., tfgnn.GraphTensor]
    host_only: str | None = None
    hops: int | None = None


TRANSFORMS: dict[str, Transform] = {}


def transform(
    name: str, *, host_only: str | None = None, hops: int | None = None
) -> Callable[[Function], Function]:
    """Registers a step.

    Args:
      name: What exports store.
      host_only: See `Transform`.
      hops: See `Transform`.
    """

    def register(function: Function) -> Function:
        TRANSFORMS[name] = Transform(function, host_only, hops)
        return function

    return register


def apply_steps(graph: tfgnn.GraphTensor, steps: Steps) -> tfgnn.GraphTensor:
    """Runs steps, each `{"name": ..., **options}`, in order.

    Args:
      graph: One graph, or several merged.
      steps: Names in `TRANSFORMS`, with their options.
    """
    for step in steps:
        options = dict(step)
        function = choose("transform", options.pop("name"), TRANSFORMS).function
        check_options(step["name"], options, parameter_names(function))
        graph = function(graph, **options)
    return graph


def preprocess(graph: tfgnn.GraphTensor, steps: Steps, done: int = 0) -> tfgnn.GraphTensor:
    """Applies `steps[done:]` and marks the result, so that doing it twice is harmless.

    Args:
      graph: Raw, or preprocessed already.
      steps: Names in `TRANSFORMS`, with their options.
      done: How many of them a client has applied.
    """
    if not steps or IS_PREPROCESSED in graph.context.features:
        return graph
    graph = apply_steps(graph, steps[done:])
    mark = tf.ones_like(graph.context.sizes, tf.bool)
    return with_features(graph, context={IS_PREPROCESSED: mark})


def host_steps(steps: Steps) -> Steps:
    """The steps that an export leaves to its client: all up to the last that is host-only.

    Args:
      steps: Names in `TRANSFORMS`, with their options.
    """
    on_host = [choose("transform", step["name"], TRANSFORMS).host_only for step in steps]
    return steps[: max((at + 1 for at, reason in enumerate(on_host) if reason), default=0)]
