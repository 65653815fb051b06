"""Users' problems: tables with a label and a split, for tfzoo's defaults beside LightGBM."""

from typing import NamedTuple


class Problem(NamedTuple):
    """A folder of `problems/` in the data folder, with nodes.csv and edges.csv."""

    label: str
    metrics: tuple[str, ...]


_RARE_CLASS = ("auc", "average_precision")
PROBLEMS = {
    "tolokers": Problem("label", _RARE_CLASS),
    "minesweeper": Problem("label", _RARE_CLASS),
    "otc_members": Problem("flagged", _RARE_CLASS),
    "twitch_views": Problem("views", ("spearman", "mae")),
}
