"""Graph convolution."""

from typing import Any

import tensorflow as tf

from tfzoo.layers.conv.base import Conv, Neighborhood, Widths, self_loops
from tfzoo.layers.registry import CONVS, ConvEntry


class GCNConv(Conv):
    """Kipf and Welling 2017, "Semi-supervised classification with graph convolutional networks".

        X' = D^-1/2 A D^-1/2 X W + b

    `A[i, j]` is the weight of the edges from `j` to `i`, and `D` holds its row sums: a directed
    graph has in-degrees on both sides. Between two node sets, senders take their out-degrees.

    It maps `[senders, width]` states, dense or sparse, to `[receivers, units]`. A negative degree
    is an error, except under XLA, which drops assertions.

    Args:
      units: The output width.
      add_self_loops: Whether nodes without a loop get one of weight 1. By default they do,
        except between two node sets.
      **kwargs: See `Conv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.GCNConv(8, activation="relu")(graph).shape
      TensorShape([3, 8])
    """

    def __init__(self, units: int, *, add_self_loops: bool | None = None, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.add_self_loops = add_self_loops

    def create_weights(self, widths: Widths) -> None:
        self.kernel = self.add_kernel("kernel", [widths.sender, self.units])

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        smooth = inputs.normalized(self_loops(self.add_self_loops, inputs))
        return inputs.mix_and_project(smooth, inputs.sender, self.kernel)


CONVS["gcn"] = ConvEntry(GCNConv, prunes=True)
