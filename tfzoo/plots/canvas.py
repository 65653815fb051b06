"""What all pictures share."""

from typing import Any

from matplotlib.figure import Figure


def figure(columns: int = 1, size: tuple[float, float] = (5, 4)) -> tuple[Figure, Any]:
    """A figure outside pyplot, so no screen is needed, and its row of axes of this size each."""
    result = Figure(figsize=(size[0] * columns, size[1]), dpi=110, layout="constrained")
    return result, result.subplots(1, columns, squeeze=False)[0]


def literal(text: object, limit: int = 40) -> str:
    """A user's text, shortened, that Matplotlib will not read as mathematics."""
    text = str(text)
    return (text if len(text) <= limit else text[: limit - 1] + "…").replace("$", r"\$")
