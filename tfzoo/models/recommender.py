"""The default model for users and items."""

from typing import Any

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import InputError, check_at_least, check_rate
from tfzoo.graphs.relations import reverse_name
from tfzoo.graphs.transforms.history import LATER_LINKS, STRENGTH, TIME
from tfzoo.models.ease import ease_factors
from tfzoo.models.registry import PRESETS, ModelEntry

# The last two numbers of an item's vector: its bias, and its score for users without a history.
_BIASES = 2
# Adam moves each weight by about the learning rate a step. These have further to go than the
# vectors of ids, which start near their goal.
_SCALAR_GAIN = 10.0
_COLUMN_GAIN = 5.0
# A link's weight mixes decays over so many later links, at first by these logarithms of shares.
_MEMORIES = (4.0, 16.0, np.inf)
_FIRST_SHARES = (0.0, -1.5, -2.5)
# The mean logit of a user's own links at the start.
_FIRST_LOGIT = 4.0


class Recommender(layers.Layer):
    """A user is the normalised sum of their items' vectors, so a new user needs no training.

        u = sum_j w_j q_j / sqrt(sum_j w_j^2) + (the user's columns) W,    score = u . v_i + b_i

    An item has two vectors, `q` as a part of a history and `v` as a candidate. Each is that of its
    id plus a linear map of its columns. If links are dated, `w_j` falls with the number of the
    user's later links, along a learned curve. Each further edge set adds a linear map of the mean
    of a user's or an item's neighbours. `create_model` starts the ids' vectors from `ease_factors`.

    Args:
      spec: Of a link task between two node sets.
      output_units: The width of the vectors, of which two numbers are biases.
      ridge: The penalty of EASE for that start. None starts from random vectors.
      id_dropout: If items have columns, the share of items whose id a training step hides, so that
        the columns alone can place a new item.
      **kwargs: For `tf.keras.layers.Layer`.

    Example:
      >>> bought = pd.DataFrame({"user": np.arange(60) % 7, "item": np.arange(60) % 11})
      >>> data = tfzoo.from_tables(None, {"user:buys:item": bought}, verbose=False)
      >>> tfzoo.create_model("recommender", data, embedding_units=8).backbone.hops
      1
    """

    hops: int | None = None

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int = 256,
        ridge: float | None = 250.0,
        id_dropout: float = 0.2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(_BIASES + 1, embedding_units=output_units)
        check_rate(id_dropout=id_dropout)
        if ridge is not None and ridge <= 0:
            raise InputError(f"ridge must be above 0, or None, not {ridge}.")
        relation = spec.details["relation"]
        self.edge_set = relation["edge_set"]
        self.users = relation["source"]
        self.items = relation["target"]
        if self.users == self.items:
            raise InputError(
                "'recommender' is for links between two kinds of node. Name them, as in "
                "--edges=user:buys:item=FILE, or choose a model such as lightgcn."
            )
        self.hops = 1
        self.units = output_units
        self.ridge = ridge
        self.id_dropout = id_dropout
        self._user_ids = _id_columns(spec, self.users)
        self._item_ids = _id_columns(spec, self.items)
        if TIME in spec.schema.edge_sets[self.edge_set].features:
            self.shares = self.add_weight("shares", [len(_MEMORIES)], initializer="zeros")
        small = {"class_name": "RandomNormal", "config": {"stddev": 0.01}}
        # Where ids give the start, all else begins by changing nothing.
        added = "zeros" if self._item_ids else small
        self.history_ids = self._linear(output_units - _BIASES, small)
        self.history_columns = self._linear(output_units - _BIASES, added)
        self.item_ids = self._linear(output_units, small)
        self.item_columns = self._linear(output_units, added)
        self.user_columns = self._linear(output_units, "zeros")
        self.neighbors: list[layers.Linear] = []

    def _linear(self, units: int, initializer: Any) -> layers.Linear:
        return layers.Linear(
            units, use_bias=False, kernel_initializer=initializer, dtype=self.dtype_policy
        )

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        ids, columns = _split(self._states(graph, self.items), self._item_ids)
        if training and ids is not None and columns is not None:
            ids = ops.dropout(ids, self.id_dropout)
        history = _sum(self.history_ids, ids, self.history_columns, columns)
        x = {
            self.users: self._from_history(graph, history),
            self.items: _sum(self.item_ids, ids, self.item_columns, columns),
        }
        if graphs.has_states(graph.node_sets[self.users]):
            # A vector for a user's id would learn their hidden links by heart.
            _, own = _split(self._states(graph, self.users), self._user_ids)
            x[self.users] += 0 if own is None else _COLUMN_GAIN * self.user_columns(own)
        further = [
            name
            for name in sorted(graphs.non_auxiliary(graph.edge_sets))
            if name not in (self.edge_set, reverse_name(self.edge_set))
            and graphs.ends(graph, name)[1] in x
        ]
        if len(further) > len(self.neighbors):
            self.neighbors = [self._linear(self.units, "zeros") for _ in further]
        for name, linear in zip(further, self.neighbors, strict=True):
            sender, receiver = graphs.ends(graph, name)
            weight = graphs.edge_weight(graph.edge_sets[name])
            mapped = linear(self._states(graph, sender))
            mean = ops.aggregate(mapped, graphs.adjacency(graph, name), "mean", weight)
            x[receiver] += _COLUMN_GAIN * mean
        return graphs.with_features(graph, {k: {tfgnn.HIDDEN_STATE: v} for k, v in x.items()})

    def _states(self, graph: tfgnn.GraphTensor, node_set: str) -> ops.States:
        return ops.cast(graphs.states(graph.node_sets[node_set]), self.compute_dtype)

    def _from_history(self, graph: tfgnn.GraphTensor, vectors: tf.Tensor) -> tf.Tensor:
        edges = graphs.adjacency(graph, self.edge_set, tfgnn.SOURCE)
        features = graph.edge_sets[self.edge_set].features
        weight = features.get(STRENGTH, edges.ones(tf.float32))
        if LATER_LINKS in features:
            decays = tf.exp(-features[LATER_LINKS][:, None] / _MEMORIES)
            shares = tf.exp(_FIRST_SHARES + _SCALAR_GAIN * tf.cast(self.shares, tf.float32))
            weight *= tf.reduce_sum(decays * shares, axis=1)
        squares = edges.pool(tf.square(weight))[:, None]
        is_new = tf.cast(squares == 0, tf.float32)
        total = ops.aggregate(vectors, edges, "sum", weight)
        total *= tf.cast(tf.math.rsqrt(squares + is_new), total.dtype)
        for_biases = _SCALAR_GAIN * tf.concat([tf.ones_like(is_new), is_new], axis=1)
        return tf.concat([total, tf.cast(for_biases, total.dtype)], axis=1)

    def start_from(self, graph: tfgnn.GraphTensor) -> None:
        """Sets the ids' vectors by EASE, and what a user without a history gets by popularity.

        Args:
          graph: The preprocessed training graph.
        """
        if self.ridge is None or not self._item_ids:
            return
        edges = graph.edge_sets[self.edge_set]
        user = edges.adjacency.source.numpy()
        strength = np.asarray(edges.features.get(STRENGTH, np.ones(len(user))), np.float32)
        ids, _ = _split(graphs.states(graph.node_sets[self.items]), self._item_ids)
        assert ids is not None
        at = np.asarray(ids.indices if isinstance(ids, tf.SparseTensor) else tf.where(ids))
        shape = [int(graph.node_sets[name].total_size) for name in (self.users, self.items)]
        links = scipy.sparse.csr_array((strength, (user, edges.adjacency.target.numpy())), shape)
        links = links @ scipy.sparse.csr_array(
            (np.ones(len(at), np.float32), tuple(at.T)), (shape[1], len(self._item_ids))
        )
        history, candidates = ease_factors(links, self.units - _BIASES, self.ridge)
        lengths = np.sqrt(links.multiply(links).sum(axis=1)).clip(1e-9)
        logits = np.einsum("ud,ud->u", links @ history, links @ candidates) / lengths
        scale = np.sqrt(_FIRST_LOGIT * links.sum() / logits.sum()) if logits.sum() > 0 else 0
        for linear, vectors in ((self.history_ids, history), (self.item_ids, candidates)):
            kernel = linear.kernel.numpy()
            kernel[:, : vectors.shape[1]] = scale * vectors
            if linear is self.item_ids:
                kernel[:, -2] = 0
                kernel[:, -1] = np.log1p((links > 0).sum(axis=0)) / _SCALAR_GAIN
            linear.kernel.assign(kernel)


def _id_columns(spec: graphs.DataSpec, node_set: str) -> range:
    """Which columns of a node set's states are its one-hot ids."""
    start = 0
    for step in [step for step in spec.transforms if step.get("node_set") == node_set]:
        if step["name"] == "one_hot_ids":
            return range(step["ids"] if isinstance(step["ids"], int) else len(step["ids"]))
        for encoder in step.get("encoders", ()):
            if encoder["kind"] == "id":
                return range(start, start + encoder["width"])
            start += encoder["width"]
    return range(0)


def _split(x: ops.States, ids: range) -> tuple[ops.States | None, ops.States | None]:
    """The columns in `ids`, and the others. None stands for no column."""
    if len(ids) in (0, x.shape[1]):
        return (x, None) if ids else (None, x)
    if not isinstance(x, tf.SparseTensor):
        return x[:, ids.start : ids.stop], tf.concat([x[:, : ids.start], x[:, ids.stop :]], axis=1)
    row, column = tf.unstack(x.indices, axis=1)

    def part(is_kept: tf.Tensor, numbers: tf.Tensor, width: int) -> tf.SparseTensor:
        kept = tf.where(is_kept)[:, 0]
        indices = tf.gather(tf.stack([row, numbers], axis=1), kept)
        shape = ops.csr.dense_shape(ops.rows(x), width)
        result = tf.SparseTensor(indices, tf.gather(x.values, kept), shape)
        result.set_shape([x.shape[0], width])
        return result

    is_id = (column >= ids.start) & (column < ids.stop)
    others = tf.where(column < ids.start, column, column - len(ids))
    return part(is_id, column - ids.start, len(ids)), part(~is_id, others, x.shape[1] - len(ids))


def _sum(
    of_ids: layers.Linear,
    ids: ops.States | None,
    of_columns: layers.Linear,
    columns: ops.States | None,
) -> tf.Tensor:
    parts = [] if ids is None else [of_ids(ids)]
    return tf.add_n(parts if columns is None else [*parts, _COLUMN_GAIN * of_columns(columns)])


PRESETS["recommender"] = ModelEntry(
    Recommender, tasks=("link",), defaults={"embedding_units": 256, "learning_rate": 0.001}
)
