"""Starting from a pretrained model on new labels."""

import dataclasses
import os
import re
from typing import Any

import numpy as np

from tfzoo import graphs, tasks
from tfzoo.data import Data
from tfzoo.data.problems.node import showing_labels
from tfzoo.errors import InputError
from tfzoo.serving import stored
from tfzoo.tasks.edge_features import as_stored


def table_options(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The options that make `from_tables` read columns as an export's training did.

    Args:
      path: As for `load_model`.
    """
    layouts = stored.read_manifest(path)["model"]["spec"]["details"].get("tables", {})
    roles = {column: role for own in layouts.values() for column, role in own["roles"].items()}
    return {
        "roles": {k: v for k, v in roles.items() if v != "id"},
        "node_ids": "id" in roles.values(),
        **(
            {}
            if any(own["roles"] for key, own in layouts.items() if ":" in key)
            else {"edge_features": False}
        ),
    }


def for_pretrained(path: str | os.PathLike[str], data: Data) -> Data:
    """`data` with its own labels, read through the encoders that an export was trained with.

    Args:
      path: As for `load_model`.
      data: With the features that the export was trained on.
    """
    old = graphs.DataSpec.from_json(stored.read_manifest(path)["model"]["spec"])
    if old.task != data.spec.task:
        raise InputError(f"{path} is for a {old.task} task, and this is a {data.spec.task} task.")
    if "smiles" in old.details and "smiles" in data.spec.details:
        spec = dataclasses.replace(old, target=data.spec.target, credit=data.spec.credit)
        return dataclasses.replace(data, spec=spec)
    if "dated" in old.details:
        label = old.details["dated"]["label"]
        if label != data.spec.details["dated"]["label"]:
            raise InputError(f"{path} is dated, and can be fine-tuned only on its label {label}.")
        return data.for_model(dataclasses.replace(old, target=data.spec.target))
    if "tables" not in old.details:
        return data
    details: graphs.Details = {**data.spec.details, "tables": old.details["tables"]}
    spec = dataclasses.replace(
        old, target=data.spec.target, details=details, credit=data.spec.credit
    )
    if all(step["name"] != "neighbor_labels" for step in old.transforms):
        return dataclasses.replace(data, spec=spec)
    # The step knows the old labels only, so it gets none of a new kind.
    is_same = old.target.names == spec.target.names and old.target.kind == spec.target.kind
    labels = data.labels if is_same else np.zeros(len(data.labels), np.int32)
    graph = showing_labels(data.graph, old, labels, data.split.train[: None if is_same else 0])
    return dataclasses.replace(data, spec=spec, graph=graph)


def transfer(
    path: str | os.PathLike[str], data: Data, **options: Any
) -> tuple[tasks.GraphModel, Data]:
    """A model to fine-tune, and the data to train it on.

    It has the export's weights, but a new last layer unless the classes are the same.

    Args:
      path: As for `load_model`.
      data: With the features that the export was trained on.
      **options: Of `create_model`, such as a lower `learning_rate`.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> folder = tfzoo.export(tfzoo.create_model("gcn", data), "pretrained")
      >>> model, data = tfzoo.transfer(folder, data)
      >>> model.name
      'gcn'
    """
    old = stored.load_model(path)
    data = for_pretrained(path, data)
    model = tasks.create_model(old.name, data, **{**as_stored(old.name, old.options), **options})
    known = old.named_weights()
    is_same_target = old.spec.target == data.spec.target
    output = tasks.TASKS[data.spec.task].output_weights
    for name, weight in model.named_weights().items():
        if re.match(output, name) and not is_same_target:
            continue
        if name not in known or known[name].shape != weight.shape:
            shape = known[name].shape if name in known else "nothing"
            raise InputError(
                f"{path} does not fit this data or these options: {name} needs {weight.shape}, "
                f"and it has {shape}."
            )
        weight.assign(known[name])
    return model, data
