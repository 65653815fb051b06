"""A graph as the named plain tensors that a signature takes."""

import dataclasses
import functools
import keyword
import re
from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import choose
from tfzoo.graphs.parsing import finite_checked

Tensors = Mapping[str, tf.Tensor]

# A count costs a request no bytes, so without a limit it could ask for any amount of memory.
MAX_NODES = 20_000_000


@dataclasses.dataclass(frozen=True)
class Request:
    """One way to send graphs of a schema.

    With one node set and one edge set, the inputs are `features`, `source`, `target`, and any
    other feature under its own name. With more, each name starts with its set's.

    Args:
      schema: Of the graph.
      readout: The node set of each readout key that the request names rows by.
      sparse: Sparse node states come as ids, values and a count a node, not as a matrix.
      batched: It holds several graphs, one after the other, and their `graph_sizes`.
      may_be_missing: The features in which NaN means missing. Elsewhere it is an error.
    """

    schema: tfgnn.GraphSchema
    readout: Mapping[str, str] = dataclasses.field(default_factory=dict)
    sparse: bool = False
    batched: bool = False
    may_be_missing: frozenset[str] = frozenset()

    @functools.cached_property
    def _graph_spec(self) -> tfgnn.GraphTensorSpec:
        return tfgnn.create_graph_spec_from_schema_pb(self.schema)

    @functools.cached_property
    def _node_sets(self) -> dict[str, Any]:
        sets = self._graph_spec.node_sets_spec
        return {name: sets[name] for name in graphs.non_auxiliary(sets)}

    @functools.cached_property
    def _edge_sets(self) -> dict[str, Any]:
        sets = self._graph_spec.edge_sets_spec
        return {name: sets[name] for name in graphs.non_auxiliary(sets)}

    @functools.cached_property
    def _names(self) -> dict[tuple[str, str, str], str]:
        """(kind of set, set, feature or "#role") -> input name. Fixed names are taken first."""
        wanted = {("readout", key, ""): _readout_name(key) for key in ("seed", "source", "target")}
        wanted.update({("readout", key, ""): _readout_name(key) for key in self.readout})
        own: dict[tuple[str, str, str], str] = {}
        for kind, sets, roles in (
            ("nodes", self._node_sets, ("num_nodes", "graph_sizes")),
            ("edges", self._edge_sets, ("source", "target")),
            ("context", {"": self._graph_spec.context_spec}, ()),
        ):
            for name, piece in sets.items():
                prefix = f"{name}_" if len(self._node_sets) + len(self._edge_sets) > 2 else ""
                wanted.update({(kind, name, f"#{role}"): prefix + role for role in roles})
                for feature in sorted({tfgnn.HIDDEN_STATE, *piece.features_spec}):
                    stem = prefix + _feature_name(kind, feature)
                    is_ours = feature.startswith(tfgnn.HIDDEN_STATE) or feature == graphs.WEIGHT
                    (wanted if is_ours else own)[kind, name, feature] = stem
                    if isinstance(piece.features_spec.get(feature), tf.RaggedTensorSpec):
                        counted = prefix + _feature_name(kind, _counted(feature)).removesuffix("s")
                        own[kind, name, f"#counts of {_counted(feature)}"] = f"{counted}_counts"
        names: dict[tuple[str, str, str], str] = {}
        for key, stem in {**wanted, **own}.items():
            names[key] = identifier(stem, set(names.values()))
        return names

    def node_inputs(self, node_set: str) -> dict[str, str]:
        """The name of the input for each feature of a node set.

        Args:
          node_set: Its name.
        """
        features = self._sent_features(self._node_sets[node_set])
        return {feature: self._names["nodes", node_set, feature] for feature in features}

    def single_node(self, tensors: Tensors) -> dict[str, tf.Tensor]:
        """A request with one row in every input: a node of each set, and loops.

        Args:
          tensors: A request to take the features from.
        """
        counts = ("#num_nodes", "#graph_sizes", "#counts")
        is_count = {name: key[2].startswith(counts) for key, name in self._names.items()}
        return {
            name: tf.zeros_like(x[:1]) + int(is_count[name]) if x.dtype.is_integer else x[:1]
            for name, x in tensors.items()
        }

    def _width_if_dense(self, piece: Any) -> int | None:
        """The width of states that the schema holds sparse and this request sends dense."""
        return None if self.sparse else graphs.sparse_width(piece.features_spec)

    def _sent_features(self, piece: Any) -> Mapping[str, tfgnn.FieldSpec]:
        width = self._width_if_dense(piece)
        if width is None:
            return piece.features_spec
        dense = {tfgnn.HIDDEN_STATE: tf.TensorSpec([None, width])}
        return {**graphs.without_states(piece.features_spec), **dense}

    @functools.cached_property
    def specs(self) -> dict[str, tf.TensorSpec]:
        """The inputs by name."""
        example = graphs.synthetic_graph(self.schema)
        if self.readout:
            first = {key: (name, tf.constant([0])) for key, name in self.readout.items()}
            example = graphs.with_readout(example, first)
        return {
            name: tf.TensorSpec([None, *value.shape[1:]][: value.shape.rank], value.dtype, name)
            for name, value in sorted(self.from_graph(example).items())
        }

    def from_graph(self, graph: tfgnn.GraphTensor) -> dict[str, tf.Tensor]:
        """The inputs by name; the inverse of `to_graph`.

        Args:
          graph: An eager graph of the schema.
        """
        values = {("readout", key, ""): graphs.readout_nodes(graph, key) for key in self.readout}
        pieces = [("context", "", self._graph_spec.context_spec, graph.context)]
        for name, spec in self._node_sets.items():
            nodes = graph.node_sets[name]
            pieces.append(("nodes", name, spec, nodes))
            if self.batched:
                values["nodes", name, "#graph_sizes"] = tf.cast(nodes.sizes, tf.int32)
            elif not spec.features_spec:
                values["nodes", name, "#num_nodes"] = tf.cast(nodes.total_size, tf.int32)[None]
        for name, spec in self._edge_sets.items():
            edges = graph.edge_sets[name]
            pieces.append(("edges", name, spec, edges))
            values["edges", name, "#source"] = tf.cast(edges.adjacency.source, tf.int32)
            values["edges", name, "#target"] = tf.cast(edges.adjacency.target, tf.int32)
        for kind, name, spec, piece in pieces:
            features = dict(piece.features)
            if self._width_if_dense(spec):
                features[tfgnn.HIDDEN_STATE] = ops.to_dense(graphs.states(piece))
            elif graphs.sparse_width(spec.features_spec) and tfgnn.HIDDEN_STATE in features:
                features.update(graphs.from_dense_matrix(features[tfgnn.HIDDEN_STATE]))
            for feature in self._sent_features(spec):
                value = choose(f"feature of {name or kind}", feature, features)
                if isinstance(value, tf.RaggedTensor):
                    counts = tf.cast(value.row_lengths(), tf.int32)
                    values[kind, name, f"#counts of {_counted(feature)}"] = counts
                    value = value.values
                values[kind, name, feature] = value
        return {self._names[key]: value for key, value in values.items()}

    def to_graph(self, tensors: Tensors) -> tfgnn.GraphTensor:
        """The graph of the schema that a request holds, after checking that it is one.

        Args:
          tensors: The inputs by name.
        """
        node_sets = {name: self._node_set(name, tensors) for name in self._node_sets}
        edge_sets = {name: self._edge_set(name, tensors, node_sets) for name in self._edge_sets}
        components = tf.ones_like(next(iter(node_sets.values())).sizes)
        context = self._features("context", "", self._graph_spec.context_spec, tensors)
        context = self._of_length("context", "", context, tf.size(components))
        graph = tfgnn.GraphTensor.from_pieces(
            tfgnn.Context.from_fields(sizes=components, features=context), node_sets, edge_sets
        )
        graph = finite_checked(graph, self.may_be_missing)
        rows = {}
        for key, node_set in self.readout.items():
            name = self._names["readout", key, ""]
            index = ops.in_range(tensors[name], graphs.size(node_sets[node_set]), name)
            length = tf.size(tensors[self._names["readout", next(iter(self.readout)), ""]])
            rows[key] = (node_set, _with_length(index, length, name))
        return graphs.with_readout(graph, rows) if rows else graph

    def _features(self, kind: str, name: str, piece: Any, tensors: Tensors) -> tfgnn.Fields:
        features = {}
        for feature, spec in self._sent_features(piece).items():
            value = tensors[self._names[kind, name, feature]]
            if isinstance(spec, tf.RaggedTensorSpec):
                counts_name = self._names[kind, name, f"#counts of {_counted(feature)}"]
                counts = _adding_up(tensors[counts_name], tf.shape(value)[0], counts_name)
                value = tf.RaggedTensor.from_row_lengths(value, counts, validate=False)
            features[feature] = value
        return features

    def _of_length(
        self, kind: str, name: str, features: tfgnn.Fields, length: tf.Tensor
    ) -> tfgnn.Fields:
        return {k: _with_length(v, length, self._names[kind, name, k]) for k, v in features.items()}

    def _node_set(self, name: str, tensors: Tensors) -> tfgnn.NodeSet:
        spec = self._node_sets[name]
        features = self._features("nodes", name, spec, tensors)
        sizes_name = self._names["nodes", name, "#graph_sizes" if self.batched else "#num_nodes"]
        if features:
            count = _length(next(iter(features.values())))
        else:
            count = tf.reduce_sum(tensors[sizes_name])
        count = ops.checked(count, count <= MAX_NODES, f"At most {MAX_NODES} nodes, not", count)
        sizes = count[None]
        if sizes_name in tensors:
            sizes = _adding_up(tensors[sizes_name], count, sizes_name)
            sizes = sizes if self.batched else tf.reshape(sizes, [1])
        features = self._of_length("nodes", name, features, count)
        if self._width_if_dense(spec):
            features.update(graphs.from_dense_matrix(features.pop(tfgnn.HIDDEN_STATE)))
        return tfgnn.NodeSet.from_fields(sizes=sizes, features=features)

    def _edge_set(
        self, name: str, tensors: Tensors, node_sets: Mapping[str, tfgnn.NodeSet]
    ) -> tfgnn.EdgeSet:
        spec = self._edge_sets[name]
        sets = spec.adjacency_spec.source_name, spec.adjacency_spec.target_name
        names = [self._names["edges", name, end] for end in ("#source", "#target")]
        count = tf.size(tensors[names[0]])
        limits = [graphs.size(node_sets[s]) for s in sets]
        source, target = (
            ops.in_range(_with_length(tensors[end], count, end), limit, end)
            for end, limit in zip(names, limits, strict=True)
        )
        features = self._features("edges", name, spec, tensors)
        features = self._of_length("edges", name, features, count)
        sizes = None
        if self.batched:
            # A GraphTensor lists each graph's edges together.
            given = ops.Adjacency(source, target, limits[0], limits[1])
            source = given.sorted().source
            target = given.sorted().target
            features = {key: given.sort(value) for key, value in features.items()}
            sending, receiving = (graphs.graph_ids(node_sets[s]) for s in sets)
            owner = tf.gather(receiving, target)
            is_within = tf.reduce_all(tf.gather(sending, source) == owner)
            source = ops.checked(source, is_within, "An edge joins two graphs of the batch.")
            graph_count = tf.size(node_sets[sets[1]].sizes)
            sizes = ops.segment.reduce(tf.ones_like(owner), owner, graph_count, is_sorted=True)
        return graphs.edge_set((sets[0], source), (sets[1], target), features, sizes)


def _readout_name(key: str) -> str:
    return "seeds" if key == graphs.SEED else f"{key}_nodes"


def _counted(feature: str) -> str:
    """The ids and the values of a sparse feature share their counts."""
    return re.sub(r"\.(ids_of_\d+|values)$", "", feature)


def _feature_name(kind: str, feature: str) -> str:
    name = re.sub(rf"^{tfgnn.HIDDEN_STATE}$", "features", feature)
    name = re.sub(rf"^{tfgnn.HIDDEN_STATE}\.(ids|values).*", r"feature_\1", name)
    if kind == "edges" and name == graphs.WEIGHT:
        return name
    return {"nodes": "", "edges": "edge_", "context": "graph_"}[kind] + name


def identifier(text: str, taken: set[str]) -> str:
    """TensorFlow wants lower-case ASCII names that Python takes as keywords.

    Args:
      text: The name that is wanted.
      taken: Those of the other inputs.
    """
    stem = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
    if not stem[:1].isalpha() or keyword.iskeyword(stem) or stem == "self":
        stem = f"column_{stem}".strip("_")
    numbered = (f"{stem}_{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (stem, *numbered) if name not in taken)


def _length(value: tfgnn.Field) -> tf.Tensor:
    return value.nrows(tf.int32) if isinstance(value, tf.RaggedTensor) else tf.shape(value)[0]


def _with_length(value: tfgnn.Field, length: tf.Tensor, name: str) -> tfgnn.Field:
    found = _length(value)
    check = found == length, f"{name} has the wrong length. Found, expected:", found, length
    if isinstance(value, tf.RaggedTensor):
        return value.with_values(ops.checked(value.values, *check))
    return ops.checked(value, *check)


def _adding_up(counts: tf.Tensor, total: tf.Tensor, name: str) -> tf.Tensor:
    is_right = tf.reduce_sum(tf.cast(counts, tf.int64)) == tf.cast(total, tf.int64)
    message = f"{name} must not be negative, and must add up to"
    return ops.checked(counts, is_right & tf.reduce_all(counts >= 0), message, total)
