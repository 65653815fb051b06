"""Each paper's formula in dense NumPy.

A module has `FORMULAS`: a name in `layers.CONVS` -> `Formula`.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence


@dataclasses.dataclass(frozen=True)
class Formula:
    """`function(layer, case)` is the layer's result less its last bias.

    Attributes:
      variants: Options to try beside the defaults.
      undirected: The layer is defined on undirected graphs only.
      constant_weights: It has no gradient for edge weights.
    """

    function: Callable
    variants: Sequence[Mapping] = ()
    undirected: bool = False
    constant_weights: bool = False
