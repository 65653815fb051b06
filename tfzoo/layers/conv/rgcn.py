"""Relational graph convolution."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError, check_at_least, check_rate
from tfzoo.graphs.relations import RELATION, relation_numbers
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.registry import CONVS, ConvEntry
from tfzoo.ops.relational import relational_mean

# With a gradient and Adam's two moments, this many weights take 8 GB.
MAX_WEIGHTS = 500_000_000


@dataclasses.dataclass(frozen=True)
class TypedNeighborhood(Neighborhood):
    """A `Neighborhood` whose edges have relations.

    Attributes:
      relation: `[edges]` numbers; None if all have the same.
    """

    relation: tf.Tensor | None = None

    ON_EDGES = (*Neighborhood.ON_EDGES, "relation")


class RGCNConv(Conv):
    """Schlichtkrull et al. 2018, "Modeling relational data with graph convolutional networks".

        x'_i = x_i W_0 + sum_r mean(x_j for the senders j of relation r) W_r + b

    Relations are numbers in the edge feature "relation"; `RelationalConv` takes an edge set for
    each. Edge weights make the means weighted.

    It maps `[senders, width]` and `[receivers, width]` states to `[receivers, units]`.

    Args:
      units: The output width.
      relations: How many relations there are.
      bases: Makes each `W_r` its own weighted sum of so many shared matrices.
      blocks: Makes each `W_r` block-diagonal, with so many blocks.
      self_connection: Whether there is a `W_0`, where receivers have states.
      edge_dropout: The share of edges left out of the means in training.
      kept_rows: The rows of `relation_kernels()` to learn; the others are zero and take no memory.
        On one-hot ids, only those of a relation and a sender that occur can ever get a gradient.
      **kwargs: See `Conv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> graph = graph.replace_features(edge_sets={"edges": {"relation": tf.constant([0, 1])}})
      >>> tfzoo.layers.RGCNConv(8, relations=2)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(
        self,
        units: int,
        *,
        relations: int = 1,
        bases: int | None = None,
        blocks: int | None = None,
        self_connection: bool = True,
        edge_dropout: float = 0.0,
        kept_rows: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        check_at_least(1, relations=relations, bases=bases or 1, blocks=blocks or 1)
        check_rate(edge_dropout=edge_dropout)
        if sum(map(bool, (bases, blocks, kept_rows))) > 1:
            raise InputError("Choose only one of bases, blocks and kept_rows.")
        self.kept_rows = np.unique(kept_rows).astype(np.int32) if kept_rows else None
        self.relations = relations
        self.bases = bases
        self.blocks = blocks
        self.self_connection = self_connection
        self.edge_dropout = edge_dropout

    def create_weights(self, widths: Widths) -> None:
        blocks = self.blocks or 1
        if widths.sender % blocks or self.units % blocks:
            raise InputError(
                f"blocks={blocks} must divide both widths, {widths.sender} and {self.units}."
            )
        rows = self.relations * widths.sender if self.kept_rows is None else len(self.kept_rows)
        if rows * self.units > MAX_WEIGHTS:
            raise InputError(
                f"{self.relations} relations of {widths.sender} x {self.units} weights are over "
                f"the limit of {MAX_WEIGHTS:,}. Narrow the input first, with project=True."
            )
        rows = self.bases * widths.sender if self.bases else rows
        self.kernel = self.add_kernel("kernel", [rows, self.units // blocks])
        self.coefficients = None
        self.self_kernel = None
        if self.bases:
            self.coefficients = self.add_kernel("coefficients", [self.relations, self.bases])
        if self.self_connection and widths.receiver:
            self.self_kernel = self.add_kernel("self_kernel", [widths.receiver, self.units])

    def relation_kernels(self) -> tf.Tensor:
        """`[relations * width, units]`: each `W_r` below the one before; or its `kept_rows`."""
        kernel = tf.convert_to_tensor(self.kernel)
        if self.bases:
            mixed = tf.cast(self.coefficients, kernel.dtype) @ tf.reshape(kernel, [self.bases, -1])
            return tf.reshape(mixed, [-1, self.units])
        if self.blocks:
            # One dense product is faster than a small one for each block.
            by_block = tf.reshape(kernel, [self.relations, self.blocks, -1, 1, kernel.shape[1]])
            diagonal = tf.eye(self.blocks, dtype=kernel.dtype)[:, None, :, None]
            return tf.reshape(by_block * diagonal, [-1, self.units])
        return kernel

    def read(
        self, graph: tfgnn.GraphTensor, edge_set_name: str, receiver_tag: int | None = None
    ) -> TypedNeighborhood:
        inputs = super().read(graph, edge_set_name, receiver_tag)
        relation = relation_numbers(graph.edge_sets[edge_set_name])
        return TypedNeighborhood(**vars(inputs), relation=relation)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        edges = inputs.adjacency
        weight = inputs.weight
        kernel = self.relation_kernels()
        relation = inputs.relation if isinstance(inputs, TypedNeighborhood) else None
        if training and self.edge_dropout:
            weight = edges.ones(tf.float32) if weight is None else weight
            weight = ops.dropout(weight, self.edge_dropout)
        if relation is None and self.relations > 1:
            raise InputError(
                f"relations={self.relations} needs the integer edge feature {RELATION!r}."
            )
        if relation is None and self.kept_rows is None:
            mean = functools.partial(ops.aggregate, adjacency=edges, reduce="mean", weight=weight)
            result = inputs.mix_and_project(mean, inputs.sender, kernel)
        else:
            relation = tf.zeros_like(edges.source) if relation is None else relation
            result = relational_mean(
                inputs.sender,
                kernel,
                edges,
                relation,
                weight,
                relations=self.relations,
                kept_rows=self.kept_rows,
            )
        if self.self_kernel is None:
            return result
        return result + ops.linear(self.receiver_states(inputs), self.self_kernel)


CONVS["rgcn"] = ConvEntry(RGCNConv)
