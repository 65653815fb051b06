"""The data option `augment`: further transforms, which the model and its export then run."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs.transforms.encodings import NODE_ID, positions

Step = str | Mapping[str, Any]

_IN_THE_MODEL = ("edge_dropout", "feature_dropout")


def augment(data: Data, steps: Step | Sequence[Step]) -> Data:
    """The data with these transforms after its own, in order.

    Args:
      data: For any task.
      steps: Each a name in `graphs.TRANSFORMS`, or `{"name": ..., **options}`; or one text of
        names with commas between them.

    Example:
      >>> data = tfzoo.data.node_data(tfzoo.graph(np.ones(6), [0], [1]), [0, 1] * 3)
      >>> tfzoo.data.augment(data, "virtual_node").spec.transforms
      ({'name': 'virtual_node'},)
    """
    if isinstance(steps, str):
        steps = [name.strip() for name in steps.split(",") if name.strip()]
    for given in steps if isinstance(steps, Sequence) else [steps]:
        step = {"name": given} if isinstance(given, str) else given
        if not (isinstance(step, Mapping) and isinstance(step.get("name"), str)):
            raise InputError(f"An augmentation is a name, or a dict with a name, not {given!r}.")
        if step["name"] in _IN_THE_MODEL:
            raise InputError(
                f"{step['name']} changes with each training step, so it is an option of the "
                f"model: set model.{step['name']} to a rate."
            )
        check_choice("augmentation", step["name"], graphs.TRANSFORMS)
        if step["name"] == "one_hot_id":
            data, step = _with_node_ids(data, step)
        spec = dataclasses.replace(data.spec, transforms=(*data.spec.transforms, dict(step)))
        data = dataclasses.replace(data, spec=spec)
    return data


def _with_node_ids(data: Data, step: Mapping[str, Any]) -> tuple[Data, Mapping[str, Any]]:
    """Makes the nodes' numbers a feature, so that a request can say which nodes it holds."""
    node_set = step.get("node_set", data.spec.node_set)
    check_choice("node set", node_set, data.graph.node_sets)
    nodes = data.graph.node_sets[node_set]
    changes: dict[str, Any] = {
        field.name: graphs.with_features(graph, {node_set: {NODE_ID: positions(nodes)}})
        for field in dataclasses.fields(data)
        if isinstance(graph := getattr(data, field.name), tfgnn.GraphTensor)
    }
    changes["spec"] = dataclasses.replace(data.spec, schema=graphs.schema_of(changes["graph"]))
    size = int(tf.reduce_max(nodes.sizes))
    return dataclasses.replace(data, **changes), {"size": size, "node_set": node_set, **step}


ADAPTERS["augment"] = Adapter(augment, stage=1)
