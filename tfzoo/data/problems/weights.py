"""Problems with a label for each row, and the data options `class_weight` and `sample_weight`."""

import dataclasses
import zlib
from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np

from tfzoo.data.base import Data
from tfzoo.data.labels import with_weights
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.errors import InputError, check_choice

# "balanced", a weight by class, or that as text: "no=1,yes=20".
ClassWeight: TypeAlias = str | Mapping[Any, float] | None


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelledData(Data):
    """Each row of `labels` is one term of the loss, and may have a weight.

    Attributes:
      class_weight: `[classes]`, or for yes-or-no labels `[2, columns]`. Only training reads it.
      sample_weight: `[rows]`, for the loss and the scores.
    """

    class_weight: np.ndarray | None = None
    sample_weight: np.ndarray | None = None

    def labels_and_weights(
        self, rows: np.ndarray | slice = slice(None), training: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The labels and weights of examples. An unknown label is zero, and has weight zero.

        Args:
          rows: Of `labels`; by default all.
          training: Whether the class weights count.
        """
        labels, weights = with_weights(self.labels[rows])
        if self.sample_weight is not None:
            weights = (weights.T * self.sample_weight[rows]).T
        if self.class_weight is None or not training:
            return labels, weights
        if labels.ndim == 1:
            return labels, weights * self.class_weight[labels]
        no, yes = self.class_weight
        return labels, weights.reshape(len(labels), -1) * (no + labels * (yes - no))

    def weighted(self, class_weight: ClassWeight = None, sample_weight: Any = None) -> Self:
        """The same problem with weights.

        Args:
          class_weight: "balanced" gives each class the same total weight in the training rows. A
            dict has a weight by class name or number, and 1 for any other class; yes-or-no
            labels have the classes 0 and 1. The scores stay unweighted.
          sample_weight: One number for each row of `labels`, for the loss and the scores.

        Example:
          >>> ring = tfzoo.graph(np.ones(8), np.arange(8), np.roll(np.arange(8), 1))
          >>> data = tfzoo.data.node_data(ring, list("aaabaaab"), ([0, 1, 2, 3], [4, 7], []))
          >>> data.weighted("balanced").notes[-1]
          'Class weights in training: a 0.667, b 2.'
        """
        data = self
        if sample_weight is not None:
            data = dataclasses.replace(data, sample_weight=_sample_weights(data, sample_weight))
        if class_weight is None:
            return data
        weights = _class_weights(data, class_weight)
        listed = zip(_class_names(data)[:12], weights.reshape(len(weights), -1), strict=False)
        shown = ", ".join(f"{name} {own.mean():.3g}" for name, own in listed)
        notes = (*data.notes, f"Class weights in training: {shown}.")
        return dataclasses.replace(data, class_weight=weights, notes=notes)

    def fingerprint(self, format_version: int | None = None) -> str:
        digest = int(super().fingerprint(format_version), 16)
        for weights in (self.class_weight, self.sample_weight):
            digest = digest if weights is None else zlib.crc32(weights.tobytes(), digest)
        return f"{digest:08x}"


def _sample_weights(data: LabelledData, given: Any) -> np.ndarray:
    if isinstance(given, str):
        raise InputError(f"This data has no column {given!r}: give sample_weight as an array.")
    try:
        weights = np.array(given, np.float32).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be numbers: {error}.") from error
    if len(weights) != len(data.labels):
        raise InputError(f"There are {len(weights)} sample weights for {len(data.labels)} rows.")
    is_used = data.split.numbers(len(weights)) >= 0
    is_wrong = is_used & ~(np.isfinite(weights) & (weights >= 0))
    if is_wrong.any():
        row = is_wrong.argmax()
        raise InputError(f"The sample weight of row {row} is {weights[row]}; it must be 0 or more.")
    for part, rows in vars(data.split).items():
        if len(rows) and not weights[rows].any():
            raise InputError(
                f"All {part} rows have sample weight zero. Weights count in the scores too; to "
                "choose the training rows, give a split."
            )
    return np.where(is_used, weights, np.nan_to_num(weights, nan=1))


def _class_names(data: LabelledData) -> tuple[str, ...]:
    return data.spec.target.names if data.spec.target.kind == "class" else ("0", "1")


def _class_weights(data: LabelledData, given: str | Mapping[Any, float]) -> np.ndarray:
    if data.spec.target.kind == "values":
        raise InputError("class_weight needs classes, and these labels are numbers to regress.")
    names = _class_names(data)
    if not (isinstance(given, str) and given == "balanced"):
        weights = _by_class(given, names)
        return weights if data.labels.ndim == 1 else weights[:, None]
    labels, counted = data.labels_and_weights(data.split.train)
    if labels.ndim == 1:
        totals = np.bincount(labels, counted, len(names))
    else:
        counted = counted.reshape(len(labels), -1)
        totals = np.stack([(counted * side).sum(axis=0) for side in (1 - labels, labels)])
    even = totals.sum(axis=0) / np.maximum((totals > 0).sum(axis=0), 1)
    return np.divide(even, totals, out=np.ones_like(totals), where=totals > 0).astype(np.float32)


def _by_class(given: Any, names: tuple[str, ...]) -> np.ndarray:
    try:
        if isinstance(given, str):
            given = dict(item.rsplit("=", 1) for item in given.split(","))
        by_name = {str(key).strip(): float(weight) for key, weight in given.items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"class_weight must be balanced, or weights by class such as {names[-1]}=5, not "
            f"{given!r}."
        ) from error
    places = {name: number for number, name in enumerate(names)}
    if not any(name.lstrip("-").isdecimal() for name in names) and by_name.keys() - places.keys():
        is_numbered = all(key.isdecimal() for key in by_name)
        places = {str(number): number for number in places.values()} if is_numbered else places
    weights = np.ones(len(names), np.float32)
    for key, weight in by_name.items():
        check_choice("class in class_weight", key, places)
        weights[places[key]] = weight
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(f"Class weights must be 0 or more, and not all 0: {by_name}.")
    return weights


def _labelled(data: Data, option: str) -> LabelledData:
    if not isinstance(data, LabelledData):
        raise InputError(
            f"{option} weighs labelled nodes, edges, graphs or sequences, and a {data.spec.task} "
            "task has none."
        )
    return data


def _with_class_weight(data: Data, weights: ClassWeight) -> Data:
    return _labelled(data, "class_weight").weighted(class_weight=weights)


def _with_sample_weight(data: Data, weights: Any) -> Data:
    return _labelled(data, "sample_weight").weighted(sample_weight=weights)


# Balancing counts each row by its sample weight.
ADAPTERS["sample_weight"] = Adapter(_with_sample_weight, stage=10)
ADAPTERS["class_weight"] = Adapter(_with_class_weight, stage=11)
