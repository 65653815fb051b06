"""How messages are computed. Layers say what to compute; only this package knows how."""

from tfzoo._discovery import public_names
from tfzoo.ops import grouping, segment
from tfzoo.ops.adjacency import Adjacency, in_range
from tfzoo.ops.aggregation import aggregate
from tfzoo.ops.attention import attend, attention_weights, head_dots, masked_softmax, weighted_heads
from tfzoo.ops.batch_norm import batch_norm
from tfzoo.ops.composition import compose
from tfzoo.ops.dense import (
    States,
    cast,
    first_rows,
    leading,
    linear,
    normalize_rows,
    to_dense,
)
from tfzoo.ops.dropping import dropout, fused_dropout
from tfzoo.ops.hoisting import is_hoisted, with_constant_input
from tfzoo.ops.normalization import Degrees, Operator, normalized
from tfzoo.ops.pairs import pair_dots
from tfzoo.ops.recurrent import lstm_aggregate
from tfzoo.ops.relational import relational_mean
from tfzoo.ops.segment import gather
from tfzoo.ops.tracing import (
    checked,
    custom_gradient,
    forward_only,
    in_xla,
    never_saved,
    per_trace,
    rows,
)

__all__ = public_names(globals())
