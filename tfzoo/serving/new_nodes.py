"""The signatures for a node that the export's graph does not have.

A row of a request is one new node: its columns, and its neighbours' ids as one line of CSV. Lists
of differing lengths could not be batched by a server. Each row joins the graph alone.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops, tasks
from tfzoo.graphs.edge_rows import SOURCE, TARGET
from tfzoo.graphs.parsing import finite_features
from tfzoo.graphs.transforms.encodings import NODE_ID
from tfzoo.graphs.transforms.neighbor_labels import KNOWN_LABEL
from tfzoo.ops.keys import edge_keys
from tfzoo.serving.neighborhoods import EdgeIndex, request_hops, without_outer_nodes
from tfzoo.serving.request import Tensors, identifier
from tfzoo.serving.signatures import DEFAULT, Signature, requests
from tfzoo.serving.stored_graphs import StoredGraph, flagged

NEW_NODE = "new_node"
RECOMMEND_NEW = "recommend_new"

_UNKNOWN = "unknown_neighbors"
_TARGET_IDS = "target_ids"
_CELL = r'\s*("(?:[^"]|"")*"|[^,]*)\s*,'
_SEPARATOR = "\x1f"

# (`[rows, width]` embeddings, `[rows, (targets)]` not to offer) -> the named outputs.
Recommender = Callable[[tf.Tensor, tf.RaggedTensor], Tensors]


def obstacle(model: tasks.GraphModel, graph: tfgnn.GraphTensor) -> str | None:
    """Why an export of this model cannot add a node to this graph, if so.

    Args:
      model: For a task on nodes or pairs.
      graph: The raw graph.
    """
    nodes = graph.node_sets[model.spec.node_set].features
    own = [graphs.without_states(nodes), *(edges.features for edges in graph.edge_sets.values())]
    if graphs.host_steps(model.spec.transforms):
        return "a step of its preprocessing is no TensorFlow op"
    if graph.num_components != 1:
        return "its data is several graphs"
    if any(isinstance(x, tf.RaggedTensor) for features in own for x in features.values()):
        return "a feature is ragged"
    if any(nodes[name].dtype.is_integer for name in nodes.keys() & {NODE_ID, graphs.ID, "#id"}):
        return "the model knows nodes by their numbers"
    return None


def signatures(
    model: tasks.GraphModel, stored: StoredGraph, recommender: Recommender | None
) -> dict[str, Signature]:
    """`new_node`, and `recommend_new` if there is a recommender; none if there is an `obstacle`.

    Args:
      model: The float32 copy that is being exported, for a task on nodes or pairs.
      stored: The graph.
      recommender: For a link task.
    """
    if obstacle(model, stored.named.graph):
        return {}
    joiner = _Joiner(model, stored)
    head = model.head
    is_pair = tasks.TASKS[model.spec.task].rows == "pair"

    def predict(tensors: Tensors) -> Tensors:
        target = stored.ids(head.relation.target).find(tensors[_TARGET_IDS]) if is_pair else None

        def one(row: tf.Tensor) -> Tensors:
            joined = joiner.join(
                tensors, row, None if target is None else tf.maximum(target[row], 0)
            )
            return {"outputs": model(joined.graph, training=False)[0], _UNKNOWN: joined.unknown}

        found = _each_row(one, tensors, {"outputs": tf.float32, _UNKNOWN: tf.int32})
        outputs = head.objective.decode(found["outputs"])
        outputs = outputs if target is None else flagged(outputs, target >= 0)
        return {**outputs, _UNKNOWN: found[_UNKNOWN]}

    def recommend(tensors: Tensors) -> Tensors:
        assert recommender
        relation = head.relation

        def one(row: tf.Tensor) -> Tensors:
            joined = joiner.join(tensors, row, None)
            sources, _ = head.states(model.encode(joined.graph))
            u = tf.gather(sources, graphs.readout_nodes(joined.graph, SOURCE))
            linked = [
                edges.neighbors
                for edges in joined.edges
                if edges.edge_set == relation.edge_set and (edges.leave or relation.undirected)
            ]
            best = recommender(u, tf.RaggedTensor.from_tensor(tf.concat(linked, axis=0)[None]))
            return {name: value[0] for name, value in best.items()} | {_UNKNOWN: joined.unknown}

        dtypes = {_TARGET_IDS: tf.string, "probabilities": tf.float32, _UNKNOWN: tf.int32}
        return _each_row(one, tensors, dtypes)

    targets = {_TARGET_IDS: tf.TensorSpec([None], tf.string)} if is_pair else {}
    found = {NEW_NODE: Signature(predict, joiner.specs | targets, warms_up=True)}
    if recommender:
        found[RECOMMEND_NEW] = Signature(recommend, joiner.specs, warms_up=True)
    return found


def _each_row(
    function: Callable[[tf.Tensor], Tensors], tensors: Tensors, dtypes: Mapping[str, tf.DType]
) -> Tensors:
    counts = tf.stack([tf.shape(value)[0] for value in tensors.values()])
    message = "Every input needs a row for each new node. Lengths:"
    count = ops.checked(counts[0], tf.reduce_all(counts == counts[0]), message, counts)
    function = tf.autograph.experimental.do_not_convert(function)
    return tf.map_fn(function, tf.range(count), fn_output_signature=dtypes, parallel_iterations=2)


@dataclasses.dataclass(frozen=True)
class _NeighborList:
    """An input that lists ids, and by edge feature the inputs that list those edges' values.

    Each of `leave` makes an edge for each id: from the new node if true, and else to it.
    """

    name: str
    edge_set: str
    node_set: str
    leave: tuple[bool, ...]
    features: Mapping[str, str]


class _NewEdges(NamedTuple):
    edge_set: str
    node_set: str
    leave: bool
    neighbors: tf.Tensor
    features: tfgnn.Fields


class _Joined(NamedTuple):
    graph: tfgnn.GraphTensor
    edges: list[_NewEdges]
    unknown: tf.Tensor


class _Joiner:
    """Adds one node to the stored graph, as a further row of its tables would."""

    def __init__(self, model: tasks.GraphModel, stored: StoredGraph) -> None:
        self._model = model
        self._stored = stored
        self._node_set = model.spec.node_set
        self._hops = request_hops(model)
        self._graph = stored.named.graph
        index = EdgeIndex(self._graph, {}) if self._hops is None else EdgeIndex.of(self._graph)
        self._index = stored.keep(index)
        request = requests(model)[DEFAULT]
        self._may_be_missing = request.may_be_missing
        inputs = request.node_inputs(self._node_set)
        # A new node has no label yet, and no vector was learned for its id.
        self._blank = [key for key in inputs if key == KNOWN_LABEL or self._holds_ids(key)]
        taken = {_TARGET_IDS}
        self._columns = {}
        self.specs = {}
        for feature in [feature for feature in inputs if feature not in self._blank]:
            self._columns[feature] = name = _claimed(inputs[feature], taken)
            self.specs[name] = request.specs[inputs[feature]]
        self._lists = self._neighbor_lists(taken)
        for own in self._lists:
            names = [own.name, *own.features.values()]
            self.specs.update(dict.fromkeys(names, tf.TensorSpec([None], tf.string)))

    def _holds_ids(self, feature: str) -> bool:
        values = self._graph.node_sets[self._node_set].features.get(feature)
        if values is None or values.dtype != tf.string:
            return False
        ids = tf.constant(self._stored.named.ids[self._node_set], tf.string)
        return np.array_equal(tf.reshape(values, [-1]), ids)

    def _neighbor_lists(self, taken: set[str]) -> list[_NeighborList]:
        edge_sets = graphs.non_auxiliary(self._graph.edge_sets)
        wanted: list[tuple[str, str, str, tuple[bool, ...]]] = []
        for name in edge_sets:
            source, target = graphs.ends(self._graph, name)
            is_within = source == target == self._node_set
            if is_within and self._ignores_direction(name):
                wanted.append(("neighbors", name, target, (True,)))
            elif is_within and _is_symmetric(self._graph.edge_sets[name]):
                wanted.append(("neighbors", name, target, (True, False)))
            else:
                wanted += [("targets", name, target, (True,))] * (source == self._node_set)
                wanted += [("sources", name, source, (False,))] * (target == self._node_set)
        lists = []
        for role, edge_set, node_set, leave in wanted:
            name = f"{edge_set}_{role}" if len(edge_sets) > 1 else role
            name = _claimed("neighbors" if len(wanted) == 1 else name, taken)
            features = {
                key: _claimed(f"{name}_{'features' if key == tfgnn.HIDDEN_STATE else key}", taken)
                for key in sorted(self._graph.edge_sets[edge_set].features)
            }
            lists.append(_NeighborList(name, edge_set, node_set, leave, features))
        return lists

    def _ignores_direction(self, edge_set: str) -> bool:
        """Whether edges are made to go both ways before any step tells their ends apart."""
        for step in self._model.spec.transforms:
            if step["name"] == "undirected":
                return True
            is_alike = step.get("end") == "either" or step["name"] == "neighbor_labels"
            reads_them = graphs.TRANSFORMS[step["name"]].hops != 0
            if reads_them and step.get("edge_set") in (None, edge_set) and not is_alike:
                break
        return False

    def join(self, tensors: Tensors, row: tf.Tensor, target: tf.Tensor | None) -> _Joined:
        """The preprocessed graph that asks about one row's new node, or its pair with `target`."""
        added, unknown = self._new_edges(tensors, row)
        index = self._index()
        sets = self._model.head.readout_sets()
        asked = {} if target is None else {TARGET: (sets[TARGET], target[None])}
        graph = index.graph
        local = added
        if self._hops is not None:
            seeds = [(edges.node_set, edges.neighbors, 1) for edges in added]
            part = index.cut(seeds + [(*end, 0) for end in asked.values()], self._hops)
            graph = part.graph
            local = [e._replace(neighbors=part.positions(e.node_set, e.neighbors)) for e in added]
            asked = {key: (end[0], part.positions(*end)) for key, end in asked.items()}
        number = tf.convert_to_tensor(graphs.size(graph.node_sets[self._node_set]), tf.int32)
        graph = self._with_node(graph, self._own_features(tensors, row), number)
        for edges in local:
            graph = self._with_edges(graph, edges, number)
        readout = {next(iter(sets)): (self._node_set, number[None]), **asked}
        graph = graphs.preprocess(graphs.with_readout(graph, readout), self._model.spec.transforms)
        if self._hops is not None:
            distances = dict(part.distances)
            distances[self._node_set] = tf.pad(distances[self._node_set], [[0, 1]])
            layers = self._model.backbone.hops
            graph = without_outer_nodes(graph, {k: v <= layers for k, v in distances.items()})
        return _Joined(graph, added, unknown)

    def _own_features(self, tensors: Tensors, row: tf.Tensor) -> tfgnn.Fields:
        known = self._graph.node_sets[self._node_set].features
        features = {key: tf.gather(tensors[name], [row]) for key, name in self._columns.items()}
        features = dict(finite_features(features, self._may_be_missing))
        for key in self._blank:
            blank = "" if known[key].dtype == tf.string else math.nan
            features[key] = tf.constant(blank, known[key].dtype, [1, *known[key].shape[1:]])
        if graphs.sparse_width(known):
            sparse = graphs.from_dense_matrix(features.pop(tfgnn.HIDDEN_STATE))
            for name, values in sparse.items():
                features[name] = values.with_row_splits_dtype(known[name].row_splits.dtype)
        return features

    def _new_edges(self, tensors: Tensors, row: tf.Tensor) -> tuple[list[_NewEdges], tf.Tensor]:
        added = []
        unknown = tf.constant(0)
        for own in self._lists:
            nodes = self._stored.ids(own.node_set).find(_cells(tensors[own.name][row]))
            kept = tf.where(nodes >= 0)[:, 0]
            unknown += tf.size(nodes) - tf.size(kept)
            known = self._graph.edge_sets[own.edge_set].features
            features = {
                key: tf.gather(self._values(key, known[key], tensors[name][row], nodes), kept)
                for key, name in own.features.items()
            }
            added += [
                _NewEdges(own.edge_set, own.node_set, leave, tf.gather(nodes, kept), features)
                for leave in own.leave
            ]
        return added, unknown

    def _values(
        self, feature: str, like: tf.Tensor, line: tf.Tensor, nodes: tf.Tensor
    ) -> tf.Tensor:
        """An edge feature from a line of CSV. An empty line is an empty cell for each edge."""
        count = tf.size(nodes) * math.prod(like.shape[1:])
        cells = _cells(line)
        cells = tf.concat([cells, tf.fill([count * tf.cast(tf.size(cells) == 0, tf.int32)], "")], 0)
        message = f"The edges' {feature} needs a value for each neighbour. Found, expected:"
        cells = ops.checked(cells, tf.size(cells) == count, message, tf.size(cells), count)
        if like.dtype != tf.string:
            cells = tf.where(cells == "", "1" if feature == graphs.WEIGHT else "nan", cells)
            numbers = {feature: tf.strings.to_number(cells, tf.float64)}
            cells = tf.cast(finite_features(numbers, self._may_be_missing)[feature], like.dtype)
        return tf.reshape(cells, [tf.size(nodes), *like.shape[1:]])

    def _with_node(
        self, graph: tfgnn.GraphTensor, features: tfgnn.Fields, number: tf.Tensor
    ) -> tfgnn.GraphTensor:
        features = _appended(graph.node_sets[self._node_set].features, features)
        nodes = tfgnn.NodeSet.from_fields(sizes=number[None] + 1, features=features)
        return graphs.with_sets(graph, {self._node_set: nodes})

    def _with_edges(
        self, graph: tfgnn.GraphTensor, added: _NewEdges, number: tf.Tensor
    ) -> tfgnn.GraphTensor:
        edges = graph.edge_sets[added.edge_set]
        ends = [tf.fill(tf.shape(added.neighbors), number), added.neighbors]
        source, target = (
            (edges.adjacency.node_set_name(tag), tf.concat([edges.adjacency[tag], end], axis=0))
            for tag, end in zip(
                (tfgnn.SOURCE, tfgnn.TARGET), ends if added.leave else ends[::-1], strict=True
            )
        )
        joined = graphs.edge_set(source, target, _appended(edges.features, added.features))
        return graphs.with_sets(graph, edge_sets={added.edge_set: joined})


def _appended(features: tfgnn.Fields, more: tfgnn.Fields) -> tfgnn.Fields:
    return {name: tf.concat([values, more[name]], axis=0) for name, values in features.items()}


def _claimed(name: str, taken: set[str]) -> str:
    name = identifier(name, taken)
    taken.add(name)
    return name


def _is_symmetric(edges: tfgnn.EdgeSet) -> bool:
    ends = edges.adjacency.source, edges.adjacency.target
    return np.array_equal(np.sort(edge_keys(*ends)), np.sort(edge_keys(*ends[::-1])))


def _cells(line: tf.Tensor) -> tf.Tensor:
    """The cells of one line of CSV; none for an empty line."""
    line = tf.strings.strip(line)
    marked = tf.strings.regex_replace(line + ",", _CELL, rf"\1{_SEPARATOR}")
    cells = tf.raw_ops.StringSplitV2(input=marked[None], sep=_SEPARATOR).values[:-1]
    unquoted = tf.strings.regex_replace(tf.strings.strip(cells), r'(?s)^"(.*)"$', r"\1")
    return tf.strings.regex_replace(unquoted, '""', '"')[: tf.strings.length(line) * 2]
