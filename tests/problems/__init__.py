"""Tiny learning problems, on which the shared tests train, export and serve every model.

A module has `PROBLEMS`: a name -> `Problem`.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping

import pytest

from tests.support import collected


@dataclasses.dataclass(frozen=True)
class Problem:
    """`make()` gives the data, and `models` the options of each model to try on it.

    Attributes:
      request: data -> a raw graph for `predict`, if `data.graph` alone will not do.
      row: data -> one raw graph with one row to predict, as the `examples` signature takes it.
    """

    make: Callable
    models: Mapping[str, Mapping]
    request: Callable = lambda data: data.graph
    row: Callable | None = None

    @functools.cached_property
    def data(self):
        return self.make()


def problems():
    return collected("tests.problems", "PROBLEMS")


def every_model():
    """Parametrises a test by `problem` and `name`."""
    pairs = [
        pytest.param(problem, name, id=f"{key}-{name}")
        for key, problem in problems().items()
        for name in problem.models
    ]
    return pytest.mark.parametrize(("problem", "name"), pairs)
