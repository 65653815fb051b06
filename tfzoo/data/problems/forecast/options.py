"""The options of every source of forecasting data."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from tfzoo.errors import InputError, check_at_least, check_choice


@dataclasses.dataclass(frozen=True)
class ForecastOptions:
    """What every source of forecasting data takes.

    Attributes:
      steps: How many readings of each sensor a model reads.
      horizon: How many it forecasts.
      scored_steps: "rmse", "mae" and "mape" pool the first so many of them; by default all.
      fractions: The shares of the time that validation and test get, in that order at its end.
      batch_size: Windows in one step.
      missing: A reading that means "none", such as 0.
      scaling: Standardise each "sensor" alone, or all by "global" statistics.
      carry_last: Models forecast what a regression on the last reading leaves, not all of it.
      period: The steps in a cycle. By default, timestamps give the day, the week and the year,
        where the training part has seen enough of them. 0 gives none.
    """

    steps: int = 12
    horizon: int = 12
    scored_steps: int | None = None
    fractions: Sequence[float] = (0.1, 0.2)
    batch_size: int = 16
    missing: float | None = None
    scaling: str = "sensor"
    carry_last: bool = True
    period: int | None = None

    def __post_init__(self) -> None:
        check_at_least(1, steps=self.steps, horizon=self.horizon, batch_size=self.batch_size)
        check_at_least(1, scored_steps=1 if self.scored_steps is None else self.scored_steps)
        check_at_least(0, period=self.period or 0)
        check_choice("scaling", self.scaling, ("sensor", "global"))
        if not isinstance(self.missing, int | float | None):
            raise InputError(f"missing must be a number, not {self.missing!r}.")


def taking_forecast_options(loader: Callable[..., Any]) -> Any:
    """Declares that a function's `**options` are those of `ForecastOptions`."""
    signature = inspect.signature(loader)
    own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    shared = inspect.signature(ForecastOptions).parameters.values()
    added = [p.replace(kind=p.KEYWORD_ONLY) for p in shared if p.name not in signature.parameters]
    vars(loader)["__signature__"] = signature.replace(parameters=[*own, *added])
    return loader
