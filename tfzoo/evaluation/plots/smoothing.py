"""Over-smoothing by depth."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tfzoo.evaluation.plots.canvas import figure, literal

# Float32 states cannot show less.
_FLOOR = 1e-14


def over_smoothing(energies: Mapping[str, Sequence[float]]) -> Figure:
    """A line for each name, from what `models.energy_by_depth` gave for it.

    Args:
      energies: By name, a value for each depth.
    """
    result, (axes,) = figure()
    lines = [axes.semilogy(np.maximum(values, _FLOOR), ".-")[0] for values in energies.values()]
    axes.set(xlabel="convolutions", ylabel="Dirichlet energy")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(lines, [literal(name) for name in energies])
    return result
