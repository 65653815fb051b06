"""What all pictures share."""

import io
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D


class _Picture(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only after pyplot has been imported."""
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def figure(columns: int = 1, size: tuple[float, float] = (5, 4)) -> tuple[Figure, Any]:
    """A figure outside pyplot, so no screen is needed, and its row of axes of this size each."""
    result = _Picture(figsize=(size[0] * columns, size[1]), dpi=110, layout="constrained")
    return result, result.subplots(1, columns, squeeze=False)[0]


def literal(text: object, limit: int = 40) -> str:
    """A user's text, shortened, that Matplotlib will not read as mathematics."""
    text = str(text)
    return (text if len(text) <= limit else text[: limit - 1] + "…").replace("$", r"\$")


def scatter(axes: Any, points: np.ndarray, values: Any = None, **style: Any) -> None:
    """Points coloured by class, with a legend, or by number, with a colour bar."""
    values = None if values is None else np.asarray(values)
    if values is None or values.dtype.kind == "f":
        dots = axes.scatter(*points.T, c=values, zorder=2, **style)
        if values is not None:
            axes.figure.colorbar(dots, ax=axes, shrink=0.7)
    else:
        names, codes = np.unique(values.astype(str), return_inverse=True)
        colours = colormaps["tab10" if len(names) <= 10 else "tab20"](np.arange(len(names)) % 20)
        axes.scatter(*points.T, c=colours[codes], zorder=2, **style)
        keys = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in colours[:20]]
        labels = [literal(name or "(none)", 24) for name in names[:20]]
        axes.legend(keys, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.set_axis_off()
