"""Windows of readings on a graph of sensors, and the step that makes them a model's input.

A raw graph holds one window: its node states are `[sensors, steps]` readings, oldest first, and
its context may hold the `time` of the last one. Many windows on the same edges go into the
auxiliary node set `WINDOWS` instead, so that one product over the edges serves them all.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.graphs import build
from tfzoo.graphs.batching import GraphCollection
from tfzoo.graphs.features import states, with_features
from tfzoo.graphs.names import NODES
from tfzoo.graphs.padding import real_mask
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.spec import DataSpec
from tfzoo.graphs.structure import graph_count, with_sets

WINDOWS = "_windows"

# Features of the raw windows.
READINGS = "readings"  # [windows, steps, sensors]
TIME = "time"  # [windows], int64
TRUTH = "truth"  # [windows, horizon, sensors]; only inside a training step, NaN where unknown

# What `forecast_inputs` makes of them. `TRUTH` is then in the units of a backbone's result.
CLOCK = "clock"  # [windows, steps + horizon, 2 * cycles]
CARRIED = "carried"  # [windows, horizon, sensors]


@dataclasses.dataclass(frozen=True)
class Windowing:
    """How readings become inputs, and a backbone's result `r` a forecast. All from training data.

    With `z = (reading - mean) / scale`, the forecast for step `h` is
    `carry[h] * z_last + spread[h] * r[h]`.

    Attributes:
      mean: For each sensor.
      scale: For each sensor.
      carry: For each step ahead, the share of the last reading that is expected to remain.
      spread: For each step ahead, the typical size of the rest.
      missing: A reading that means "none", as NaN always does.
      interval: The time from one reading to the next.
      cycles: The lengths of the cycles, such as a day, whose phase the model is told.
    """

    mean: Sequence[float]
    scale: Sequence[float]
    carry: Sequence[float]
    spread: Sequence[float]
    missing: float | None = None
    interval: int = 1
    cycles: Sequence[int] = ()

    def as_step(self) -> dict[str, Any]:
        """The entry of `DataSpec.transforms`."""
        return {"name": "forecast_inputs", "windowing": dataclasses.asdict(self)}

    @classmethod
    def of(cls, spec: DataSpec) -> "Windowing":
        """The inverse of `as_step`."""
        return cls(**next(step["windowing"] for step in spec.transforms if "windowing" in step))


def window_graph(
    readings: Any, edges: Mapping[str, Any], time: int | None = None
) -> tfgnn.GraphTensor:
    """The raw graph of `[steps, sensors]` readings, on edges' "source", "target" and "weight"."""
    x = tf.constant(np.transpose(readings), tf.float32)
    result = build.sort_edges(build.graph(x, edges["source"], edges["target"], edges["weight"]))
    if time is None:
        return result
    return with_features(result, context={TIME: tf.constant([time], tf.int64)})


def sensor_graph(
    spec: DataSpec, readings: Any = None, time: int = 0, edges: Mapping[str, Any] | None = None
) -> tfgnn.GraphTensor:
    """A raw graph for a model of this spec.

    Args:
      spec: Of a forecast task.
      readings: `[steps, sensors]`, NaN where missing; by default zeros.
      time: Of the last reading, if the model reads the clock.
      edges: By default those of the training data.
    """
    if readings is None:
        readings = np.zeros((spec.details["steps"], len(spec.target.names)))
    has_clock = bool(Windowing.of(spec).cycles)
    return window_graph(readings, edges or spec.details["edges"], time if has_clock else None)


def with_windows(graph: tfgnn.GraphTensor, features: tfgnn.Fields) -> tfgnn.GraphTensor:
    """Adds features to the graph's windows. Merged graphs have equally many each."""
    if WINDOWS in graph.node_sets:
        windows = graph.node_sets[WINDOWS]
        sizes = windows.sizes
        features = {**windows.features, **features}
    else:
        count = graph_count(graph)
        sizes = tf.fill([count], ops.rows(features[READINGS]) // tf.maximum(count, 1))
    return with_sets(graph, {WINDOWS: tfgnn.NodeSet.from_fields(sizes=sizes, features=features)})


def as_windows(graph: tfgnn.GraphTensor, sensors: int) -> tfgnn.GraphTensor:
    """A raw graph with its readings in `WINDOWS`, if they are not there yet, and no padding."""
    if WINDOWS in graph.node_sets:
        return graph
    if real_mask(graph) is not None:
        graph = GraphCollection(graph).take(tf.where(real_mask(graph))[:, 0])
    nodes = graph.node_sets[NODES]
    message = f"This model forecasts {sensors} sensors, and a graph has this many nodes:"
    is_right = tf.reduce_all(nodes.sizes == sensors)
    x = ops.to_dense(states(nodes))
    if tf.executing_eagerly() and not is_right:
        raise InputError(f"{message} {nodes.sizes.numpy()}.")
    x = tf.reshape(ops.checked(x, is_right, message, nodes.sizes), [-1, sensors, x.shape[1]])
    time = {k: v for k, v in graph.context.features.items() if k == TIME}
    return with_windows(graph, {READINGS: tf.transpose(x, [0, 2, 1]), **time})


@transform("forecast_inputs")
def forecast_inputs(graph: tfgnn.GraphTensor, windowing: Mapping[str, Any]) -> tfgnn.GraphTensor:
    """Standardises the readings, fills their gaps, and adds the phases of the cycles."""
    known = Windowing(**windowing)
    graph = as_windows(graph, len(known.mean))
    windows = graph.node_sets[WINDOWS]
    readings = tf.cast(windows[READINGS], tf.float32)
    is_there = tf.math.is_finite(readings)
    if known.missing is not None:
        is_there &= readings != known.missing
    z = _filled((readings - known.mean) / known.scale, is_there)
    carried = z[:, -1:] * np.array(known.carry, np.float32)[:, None]
    features = {READINGS: z, CARRIED: carried}
    if known.cycles:
        if TIME not in windows.features:
            raise InputError(f"This model reads the clock: the graph's context needs {TIME!r}.")
        features[CLOCK] = _clock(windows[TIME], z.shape[1], known)
    if TRUTH in windows.features:
        truth = (windows[TRUTH] - known.mean) / known.scale
        features[TRUTH] = (truth - carried) / np.array(known.spread, np.float32)[:, None]
    return with_windows(graph, features)


def _filled(z: tf.Tensor, is_there: tf.Tensor) -> tf.Tensor:
    """A missing reading becomes the latest one before it in the window, or else the mean."""
    z = tf.where(is_there, z, 0.0)
    reach = 1
    while reach < z.shape[1]:
        earlier, was_there = (
            tf.concat([t[:, :reach], t[:, :-reach]], axis=1) for t in (z, is_there)
        )
        z = tf.where(is_there, z, earlier)
        is_there = is_there | was_there
        reach = 2 * reach
    return z


def _clock(last: tf.Tensor, steps: int, known: Windowing) -> tf.Tensor:
    offsets = np.arange(1 - steps, len(known.carry) + 1) * known.interval
    times = tf.cast(last, tf.int64)[:, None] + offsets
    cycles = np.array(known.cycles, np.int64)
    angles = tf.cast(times[:, :, None] % cycles, tf.float32) * np.float32(2 * math.pi / cycles)
    return tf.concat([tf.sin(angles), tf.cos(angles)], axis=-1)
