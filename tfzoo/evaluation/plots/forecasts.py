"""Forecasts beside what happened."""

import matplotlib.dates
import pandas as pd
from matplotlib.figure import Figure

from tfzoo.evaluation.plots.canvas import figure, literal


def forecast_picture(
    truth: pd.DataFrame, forecast: pd.DataFrame, ahead: int, by_horizon: pd.DataFrame
) -> Figure:
    """The sensors with the median and the largest error, and the RMSE at each step ahead.

    Args:
      truth: A row for each time and a column for each sensor.
      forecast: The same, as forecast `ahead` steps before.
      ahead: For the legend.
      by_horizon: From `ForecastData.by_horizon`.
    """
    ranked = ((forecast - truth) ** 2).mean().sort_values(na_position="first")
    ranked = ranked.dropna().index if ranked.notna().any() else ranked.index
    shown = {"median": ranked[len(ranked) // 2], "largest": ranked[-1]}
    result, (*panels, last) = figure(3, (4.8, 3.4))
    for axes, (rank, sensor) in zip(panels, shown.items(), strict=True):
        axes.plot(truth.index, truth[sensor], color="0.45", linewidth=1, label="reading")
        label = f"forecast, {ahead} step{'s' * (ahead > 1)} ahead"
        axes.plot(forecast.index, forecast[sensor], linewidth=1.2, label=label)
        axes.set(title=f"{literal(sensor)}: the {rank} error", xlabel="time")
        if isinstance(truth.index, pd.DatetimeIndex):
            ticks = axes.xaxis.get_major_locator()
            axes.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(ticks))
        axes.legend()
    for name, rows in by_horizon.groupby("forecast", sort=False):
        last.plot(rows["step"], rows["rmse"], ".-", label=name)
    last.set(title="all sensors", xlabel="steps ahead", ylabel="RMSE", ylim=(0, None))
    last.legend()
    return result
