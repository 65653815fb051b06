"""Pictures, each returned as a Matplotlib figure."""

from tfzoo.plots.curves import learning_curves
