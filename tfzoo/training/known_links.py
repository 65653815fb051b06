"""The graph of a link task, kept in its workdir so that the tables may be moved or deleted."""

import os
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfzoo import _versions, graphs, serving
from tfzoo.data import Data, LinkData
from tfzoo.errors import InputError
from tfzoo.tasks.heads.link import KNOWN_LINKS
from tfzoo.training import workdir as files

_TENSORS = "graph"
_IDS = "ids/"


def keep(data: Data, folder: Path) -> None:
    """Writes the raw graph and its ids, if the data is a link task on tables.

    Args:
      data: The run's.
      folder: Its workdir.
    """
    if not isinstance(data, LinkData) or "tables" not in data.spec.details:
        return
    if _versions.versions(folder / KNOWN_LINKS):
        return
    named = serving.NamedGraph.of(data.spec, data)
    tensors = serving.Request(data.spec.schema, sparse=True).from_graph(named.graph)
    tensors |= {_IDS + name: tf.constant(ids, tf.string) for name, ids in named.ids.items()}
    with _versions.new_version(folder / KNOWN_LINKS) as draft:
        tf.raw_ops.SaveV2(
            prefix=str(draft / _TENSORS),
            tensor_names=list(tensors),
            shape_and_slices=[""] * len(tensors),
            tensors=list(tensors.values()),
        )


def kept(path: str | os.PathLike[str]) -> serving.NamedGraph | None:
    """The graph that an export's run has kept, if the export is in a workdir that has one.

    Args:
      path: An export, or a run's folder.
    """
    workdir = files.run_of(serving.locate(path))
    saved = _versions.versions(workdir / KNOWN_LINKS) if workdir else []
    if not saved:
        return None
    try:
        reader = tf.train.load_checkpoint(str(saved[-1] / _TENSORS))
        arrays = {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
    except (tf.errors.OpError, ValueError, IndexError, RuntimeError) as error:
        raise InputError(f"{saved[-1]} is damaged. Name the tables, with --edges.") from error
    schema = graphs.DataSpec.from_json(serving.read_manifest(path)["model"]["spec"]).schema
    sets = (*schema.node_sets.values(), *schema.edge_sets.values())
    features = frozenset(name for own in sets for name in own.features)
    ids = {
        name: np.array([text.decode() for text in arrays.pop(_IDS + name)], object)
        for name in graphs.non_auxiliary(schema.node_sets)
    }
    request = serving.Request(schema, sparse=True, may_be_missing=features)
    return serving.NamedGraph(request.to_graph({k: tf.constant(v) for k, v in arrays.items()}), ids)
