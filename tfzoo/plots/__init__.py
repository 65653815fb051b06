"""Pictures, each returned as a Matplotlib figure."""

from tfzoo.plots.curves import learning_curves
from tfzoo.plots.forecasts import forecast_picture
from tfzoo.plots.networks import explanation, graph
from tfzoo.plots.results import confusion_matrix, embeddings
from tfzoo.plots.smoothing import over_smoothing
