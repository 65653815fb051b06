"""Pictures, each returned as a Matplotlib figure."""

from tfzoo._discovery import public_names
from tfzoo.evaluation.plots.curves import learning_curves
from tfzoo.evaluation.plots.forecasts import forecast_picture
from tfzoo.evaluation.plots.networks import explanation, graph
from tfzoo.evaluation.plots.results import confusion_matrix, embeddings
from tfzoo.evaluation.plots.scores import bars, calibration, precision_recall, residuals
from tfzoo.evaluation.plots.smoothing import over_smoothing

__all__ = public_names(globals())
