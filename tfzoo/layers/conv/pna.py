"""Principal neighbourhood aggregation."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError, check_at_least, check_choice
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import EdgeAwareConv, edges_as_senders, on_edges
from tfzoo.layers.registry import CONVS, ConvEntry

_AGGREGATORS = ("mean", "min", "max", "std")
_SCALERS = ("identity", "amplification", "attenuation")
# Below this variance the standard deviation counts as zero, where its slope is infinite.
_LEAST_VARIANCE = 1e-5


class PNAConv(EdgeAwareConv):
    """Corso et al. 2020, "Principal neighbourhood aggregation for graph nets" (PNA).

    Several statistics of the messages, each at several scales that follow the degree `d_i`:

        m_ij = x_i A + x_j B + e_ij E + c
        a_i  = [mean_j m_ij, min_j m_ij, max_j m_ij, std_j m_ij]
        s_i  = log(d_i + 1) / mean_log_degree
        x'_i = x_i U + a_i W_1 + s_i a_i W_2 + a_i W_3 / s_i + b

    This is the paper's layer with one tower. Edge weights count in the mean, the standard
    deviation and the degree, which is taken to be at least one. It maps `[senders, width]` and
    `[receivers, width]` states and, if there are any, `[edges, edge width]` features to
    `[receivers, units]`.

    Args:
      units: The output width.
      aggregators: Any of "mean", "min", "max" and "std".
      scalers: Any of "identity", "amplification" (`s_i`) and "attenuation" (`1 / s_i`).
      message_units: The width of a message; `units` by default.
      mean_log_degree: The paper's delta: the mean of `log(degree + 1)` over the training nodes. It
        only rescales `W_2` and `W_3`, so it need not be exact. The default suits molecules.
      **kwargs: See `EdgeAwareConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), [0, 1], [2, 2], edge_features=[[0.5], [2.0]])
      >>> tfzoo.layers.PNAConv(8, aggregators=["mean", "max"])(graph).shape
      TensorShape([3, 8])
    """

    def __init__(
        self,
        units: int,
        *,
        aggregators: str | Sequence[str] = _AGGREGATORS,
        scalers: str | Sequence[str] = _SCALERS,
        message_units: int | None = None,
        mean_log_degree: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        self.aggregators = _chosen("aggregator", aggregators, _AGGREGATORS)
        self.scalers = _chosen("scaler", scalers, _SCALERS)
        self.message_units = units if message_units is None else message_units
        check_at_least(1, message_units=self.message_units)
        if not (isinstance(mean_log_degree, int | float) and mean_log_degree > 0):
            raise InputError(f"mean_log_degree must be a number above 0, not {mean_log_degree!r}.")
        self.mean_log_degree = mean_log_degree

    def create_weights(self, widths: Widths) -> None:
        width = self.message_units
        self.receiver_kernel = self.add_kernel("receiver_kernel", [widths.receiver, width])
        self.sender_kernel = self.add_kernel("sender_kernel", [widths.sender, width])
        self.edge_kernel = self.add_edge_kernel("edge_kernel", widths.edge, width)
        self.message_bias = self.add_weight("message_bias", [width], initializer="zeros")
        self.own_kernel = self.add_kernel("own_kernel", [widths.receiver, self.units])
        shape = [len(self.scalers) * len(self.aggregators) * width, self.units]
        self.kernel = self.add_kernel("kernel", shape)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        receiver = self.receiver_states(inputs)
        statistics = self._statistics(inputs)
        result = ops.linear(receiver, self.own_kernel)
        # A scale commutes with the matrix, whose result is narrower than the statistics.
        kernels = tf.split(self.kernel, len(self.scalers))
        scale = tf.cast(self._amplification(inputs), result.dtype)
        for scaler, kernel in zip(self.scalers, kernels, strict=True):
            term = ops.linear(statistics, kernel)
            if scaler != "identity":
                term *= scale if scaler == "amplification" else 1 / scale
            result += term
        return result

    def _statistics(self, inputs: Neighborhood) -> tf.Tensor:
        """`[receivers, aggregators * message_units]`."""
        sent = ops.linear(inputs.sender, self.sender_kernel)
        # The receiver's term is the same in all its messages, so it is added after aggregating.
        own = ops.linear(self.receiver_states(inputs), self.receiver_kernel, self.message_bias)
        own *= tf.cast(inputs.adjacency.in_degree() > 0, own.dtype)[:, None]
        messages = on_edges(sent, inputs, self.edge_kernel)
        source = inputs if self.edge_kernel is None else edges_as_senders(inputs, messages)
        x = ops.segment.widened(sent if self.edge_kernel is None else messages)
        mean = ops.aggregate(x, source.adjacency, "mean", source.weight)
        if inputs.gate is not None:
            messages *= tf.cast(inputs.adjacency.sort(inputs.gate), messages.dtype)[:, None]

        def statistic(name: str) -> tf.Tensor:
            if name == "mean":
                return own + tf.cast(mean, own.dtype)
            if name != "std":
                return own + inputs.adjacency.sorted().pool(messages, name)
            squares = ops.aggregate(tf.square(x), source.adjacency, "mean", source.weight)
            variance = squares - tf.square(mean)
            varies = tf.cast(variance > _LEAST_VARIANCE, variance.dtype)
            return tf.cast(tf.sqrt(variance + (1 - varies)) * varies, own.dtype)

        return tf.concat([statistic(name) for name in self.aggregators], axis=1)

    def _amplification(self, inputs: Neighborhood) -> tf.Tensor:
        """`[receivers, 1]`. In a sample of a graph, the whole graph's degrees count."""
        edges = inputs.adjacency
        if inputs.degrees:
            degree = inputs.degrees.into[: edges.num_targets]
        elif inputs.weight is None:
            degree = tf.cast(edges.in_degree(), tf.float64)
        else:
            degree = edges.sorted().pool(ops.segment.widened(edges.sort(inputs.weight)))
        return tf.math.log1p(tf.maximum(degree, 1))[:, None] / self.mean_log_degree


def _chosen(what: str, given: str | Sequence[str], choices: Sequence[str]) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given)
    for name in names or [None]:
        check_choice(what, name, choices)
    return names


CONVS["pna"] = ConvEntry(PNAConv, prunes=True)
