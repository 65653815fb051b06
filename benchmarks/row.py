"""What a suite declares. Every contender's environment imports this, so it needs only NumPy."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

Arrays = Mapping[str, np.ndarray]

# Does the work `n` times. The benchmark reports the marginal time of one more.
Work = Callable[[int], object]


@dataclasses.dataclass(frozen=True)
class Row:
    """One line of the table.

    Attributes:
      name: Unique over all suites.
      function: Each contender module has `function(arrays, mode, **options) -> Work`.
      arrays: Makes the input that all contenders share; rows with the same maker share a file.
      modes: The ways each library is tried. Its fastest one counts.
      repeats: The `n` that takes the slower libraries a second or two.
      options: Passed on to `function`.
      prepares: Whether users do this once for a data set, and not at every step or request.
    """

    name: str
    function: str
    arrays: Callable[[], Arrays]
    modes: Mapping[str, Sequence[str]]
    repeats: int
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    prepares: bool = False


def looped(step: Callable[[], object]) -> Work:
    """The `Work` of calling `step` over and over."""

    def work(repeats: int) -> None:
        for _ in range(repeats):
            step()

    return work
