"""TFRecord files of TF-GNN examples: finding them, and parsing them with their schema."""

import dataclasses
import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, local_path
from tfzoo.graphs.parsing import parse_checked

Pattern = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

SEED_EDGES = f"{graphs.READOUT}/{graphs.SEED}"
_SHARD = r"(.*)-\d{5}-of-(\d{5})(.*)"


def find_files(pattern: Pattern) -> list[str]:
    """The files of a name, a glob, a folder, `name@shards` or the prefix of `-00000-of-00004`."""
    if not isinstance(pattern, str | os.PathLike):
        return [file for each in pattern for file in find_files(each)]
    text = os.fspath(local_path(pattern))
    if Path(text).is_file():
        return [text]
    sharded = re.sub(r"@(\d+)", lambda count: f"-?????-of-{int(count[1]):05}", text)
    tried = [f"{text}/*"] if Path(text).is_dir() else [sharded, f"{text}-?????-of-?????*"]
    files = sorted(
        {
            file
            for file in tf.io.gfile.glob(tried)
            if Path(file).is_file()
            and not re.match(r"[._]|.*\.(pbtxt|json|txt|md)$", Path(file).name)
        }
    )
    if not files:
        raise InputError(f"No record file matches {text}.")
    if sharded != text or not re.search(r"[*?\[]", text):
        _check_complete(files)
    return files


def _check_complete(files: Sequence[str]) -> None:
    sets = [match.groups() for file in files if (match := re.fullmatch(_SHARD, file))]
    for stem, count, suffix in set(sets):
        found = sets.count((stem, count, suffix))
        if found != int(count):
            raise InputError(f"{stem} has {found} of its {int(count)} shards.")


def read_schema(path: str | os.PathLike[str] | None, files: Sequence[str]) -> tfgnn.GraphSchema:
    """The named schema, or else the one that lies beside the files."""
    folder = Path(files[0]).parent
    beside = [folder / "graph_schema.pbtxt", *sorted(folder.glob("*schema.pbtxt"))]
    chosen = local_path(path) if path else next(filter(Path.is_file, beside), beside[0])
    if not chosen.is_file():
        raise InputError(f"The schema {chosen} does not exist: name it with --schema.")
    schema = graphs.read_schema(chosen)
    try:
        tfgnn.create_graph_spec_from_schema_pb(schema)
    except (ValueError, TypeError) as error:
        raise InputError(f"TF-GNN cannot parse records with {chosen}: {error}") from error
    return schema


@dataclasses.dataclass(frozen=True)
class Reader:
    """Parses records of one graph each.

    Attributes:
      schema: What to parse. Records may hold more.
      seed_set: In a node task, the node set that each record has one seed in.
    """

    schema: tfgnn.GraphSchema
    seed_set: str | None = None

    @functools.cached_property
    def _spec(self) -> tfgnn.GraphTensorSpec:
        return tfgnn.create_graph_spec_from_schema_pb(self.schema)

    def whole(self, records: tf.Tensor) -> tfgnn.GraphTensor:
        """All that the schema lists, merged."""
        return tfgnn.parse_example(self._spec, records).merge_batch_to_components()

    def checked(self, records: tf.Tensor) -> tfgnn.GraphTensor:
        """`whole`, for records that have not been seen to be sound."""
        graph = parse_checked(self._spec, records)
        if self.seed_set:
            nodes = graph.node_sets[self.seed_set]
            sizes = ops.checked(
                nodes.sizes, tf.reduce_all(nodes.sizes > 0), "A record has no seed."
            )
            nodes = tfgnn.NodeSet.from_fields(sizes=sizes, features=nodes.features)
            graph = graphs.with_sets(graph, {self.seed_set: nodes})
        return graph

    def seeds(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        """The node that `_readout` names in each graph, or else its first: the sampler's root."""
        if SEED_EDGES in graph.edge_sets:
            return graph.edge_sets[SEED_EDGES].adjacency.source
        return tf.cumsum(graph.node_sets[self.seed_set].sizes, exclusive=True)

    def for_model(self, graph: tfgnn.GraphTensor, schema: tfgnn.GraphSchema) -> tfgnn.GraphTensor:
        """Only the sets and features of a model's `schema`, and a readout of the seeds."""
        bare = tfgnn.GraphTensor.from_pieces(
            graph.context,
            {name: graph.node_sets[name] for name in schema.node_sets},
            {name: graph.edge_sets[name] for name in schema.edge_sets},
        )
        nodes, edges = (
            {
                name: {key: sets[name][key] for key in piece.features}
                for name, piece in listed.items()
            }
            for sets, listed in (
                (bare.node_sets, schema.node_sets),
                (bare.edge_sets, schema.edge_sets),
            )
        )
        context = {key: graph.context[key] for key in schema.context.features}
        bare = bare.replace_features(context, nodes, edges)
        seeds = {graphs.SEED: (self.seed_set, self.seeds(graph))} if self.seed_set else None
        return graphs.with_readout(bare, seeds) if seeds else bare
