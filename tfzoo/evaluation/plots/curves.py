"""Learning curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tfzoo.evaluation.plots.canvas import figure


def learning_curves(history: Any) -> Figure:
    """The loss and the first metric by epoch, from what `fit` returns or a list of epochs' logs.

    Args:
      history: A Keras `History`, or a dict for each epoch.
    """
    logs: Mapping | Sequence = getattr(history, "history", history)
    columns = logs if isinstance(logs, Mapping) else pd.DataFrame(logs)
    names = list(dict.fromkeys(name.removeprefix("val_") for name in columns))
    names = sorted(names, key=lambda name: name != "loss")[:2]
    result, panels = figure(len(names), (4.5, 3.2))
    for axes, name in zip(panels, names, strict=True):
        for key, label in ((name, "train"), (f"val_{name}", "validation")):
            if key in columns:
                values = pd.Series(columns[key]).dropna()
                axes.plot(values.index + 1, values, "." if len(values) == 1 else "-", label=label)
        # A spike in the first epochs would flatten all the rest.
        later = np.concatenate(
            [line.get_ydata()[len(line.get_ydata()) // 20 :] for line in axes.lines]
        )
        if 0 < 3 * later.max(initial=0) < axes.get_ylim()[1]:
            axes.set_ylim(0, 1.5 * later.max())
        axes.set(xlabel="epoch", ylabel=name)
        axes.legend()
    return result
