"""What a sweep searches: for each config key, some choices or a range. It needs no TensorFlow."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import optuna

from tfzoo.errors import InputError
from tfzoo.training.config import parse_value, plain

_RANGE = re.compile(r"([-+\d.e]+?)\.\.([-+\d.e]+)(:log)?", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, whole ones if both are, spread evenly or by their logarithm."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        ends = self.low, self.high
        if not all(isinstance(end, int | float) and math.isfinite(end) for end in ends):
            raise InputError(f"A range lies between two numbers, not {ends}.")
        if self.low > self.high or (self.log and self.low <= 0):
            raise InputError(f"A range must ascend, and a logarithmic one from above 0: {ends}.")


Dimension = Range | Sequence[Any]


def dimension(given: str | Dimension) -> Dimension:
    """Reads "16,32,64", "[None, 'sum']", "0.0..0.8", "1..4" or "1e-4..1e-1:log"."""
    if isinstance(given, Range):
        return given
    if isinstance(given, str):
        if found := _RANGE.fullmatch(given.strip()):
            return Range(parse_value(found[1]), parse_value(found[2]), bool(found[3]))
        parsed = parse_value(given.strip())
        items = [parse_value(item.strip()) for item in given.split(",") if item.strip()]
        given = parsed if isinstance(parsed, list | tuple) else items
        if any(
            isinstance(item, str) and re.match(r"[\[({]|[-\d.e]+\.\.[-\d]", item) for item in given
        ):
            raise InputError(
                f"Cannot read the choices {given}. Write a range as LOW..HIGH or LOW..HIGH:log, "
                "and lists or dicts as Python literals."
            )
    if not isinstance(given, list | tuple) or not given:
        raise InputError(f"A search needs a range or a list of choices, not {given!r}.")
    return plain({"choices": list(given)})["choices"]


class Space:
    """Dimensions by dotted config key. Optuna sees each choice as its JSON, so any value fits."""

    def __init__(self, dimensions: Mapping[str, str | Dimension]) -> None:
        if not dimensions:
            raise InputError("There is nothing to search: name at least one config key.")
        self.distributions: dict[str, optuna.distributions.BaseDistribution] = {}
        self._choices: dict[str, list[str]] = {}
        self._lows: dict[str, Any] = {}
        for key, given in dimensions.items():
            try:
                found = dimension(given)
            except InputError as error:
                raise InputError(f"{key}: {error}") from None
            self.distributions[key] = self._distribution(key, found)

    def _distribution(self, key: str, found: Dimension) -> optuna.distributions.BaseDistribution:
        kinds = optuna.distributions
        if not isinstance(found, Range):
            self._choices[key] = list(dict.fromkeys(map(json.dumps, found)))
            self._lows[key] = found[0]
            return kinds.CategoricalDistribution(self._choices[key])
        self._lows[key] = found.low
        if isinstance(found.low, int) and isinstance(found.high, int):
            return kinds.IntDistribution(found.low, found.high, found.log)
        return kinds.FloatDistribution(found.low, found.high, found.log)

    def first(self) -> dict[str, Any]:
        """One point, by which the keys can be checked before any trial."""
        return dict(self._lows)

    def overrides(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """A trial's parameters as config values."""
        return {k: json.loads(params[k]) if k in self._choices else params[k] for k in self._lows}

    def axes(self) -> dict[str, Sequence[Any]] | None:
        """Every parameter value of each key; None if one has a continuum."""
        axes: dict[str, Sequence[Any]] = {}
        for key, spread in self.distributions.items():
            if isinstance(spread, optuna.distributions.FloatDistribution):
                return None
            is_whole = isinstance(spread, optuna.distributions.IntDistribution)
            axes[key] = range(spread.low, spread.high + 1) if is_whole else self._choices[key]  # type: ignore[attr-defined]
        return axes

    def to_json(self) -> dict[str, str]:
        """What tells this space from another."""
        return {
            k: optuna.distributions.distribution_to_json(d) for k, d in self.distributions.items()
        }
