"""The configs that `tfzoo train` starts from when it is given a user's own files."""

from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

from tfzoo.training.config import recipe

# By the name of the data's loader. For tables, the task is known only once they are read.
_ON_GRAPHS = {"epochs": 100, "schedule": "cosine", "threads": 1}
DEFAULTS: dict[str, Mapping[str, Any]] = {
    "readings": {
        "model": {"name": "stgcn"},
        "train": {"epochs": 20, "patience": 8, "schedule": "cosine", "clip_norm": 5.0},
    },
    "records": {"model": {"name": "auto"}, "train": {"epochs": 50, "patience": 10}},
    "samples": {"model": {"name": "auto"}, "train": {"epochs": 50, "patience": 10}},
    "smiles": {
        "model": {
            "name": "gine",
            "depth": 2,
            "norm": None,
            "dropout": 0.2,
            "readout": "mean+sum+max",
            "head_units": 128,
            "head_dropout": 0.2,
        },
        "train": {**_ON_GRAPHS, "learning_rate": 0.006, "weight_decay": 3e-5},
    },
    "tu": {"model": {"name": "gin"}, "train": {**_ON_GRAPHS, "learning_rate": 0.005}},
    "triples": {
        "model": {"name": "rgcn", "units": 64},
        "train": {"epochs": 60, "validate_every": 5, "schedule": "cosine"},
    },
    "tables": {
        "data": {"sampler": "auto"},
        "model": {"name": "auto"},
        "train": {"epochs": 300, "baseline": True},
    },
}

_FOR_TASK: Mapping[str, Mapping[str, Any]] = {
    "node": {
        "name": "sage",
        "units": 64,
        "dropout": 0.5,
        "input_dropout": 0.2,
        "weight_decay": 1e-5,
    },
    "graph": {"name": "gin"},
    "link": {"name": "gcn"},
    "unsupervised": {"name": "gcn"},
    "heterogeneous": {"name": "rgcn"},
}


def own_data_config(source: str, options: Mapping[str, Any], model: str | None) -> ConfigDict:
    """The config for a loader with these options, and a model's name if the user chose one."""
    values = DEFAULTS[source]
    is_default = model in (None, values["model"]["name"])
    return recipe(
        data={"name": source, **values.get("data", {}), **options},
        model=values["model"] if is_default else {"name": model},
        train=values["train"],
    )


def model_options(
    config: Mapping[str, Any], spec: Any, entries: Mapping[str, Any]
) -> dict[str, Any]:
    """`config.model` for data from tables, over the defaults for the task that they hold."""
    is_mixed = (
        sum(not name.startswith("_") for name in (*spec.schema.node_sets, *spec.schema.edge_sets))
        > 2
    )
    defaults = _FOR_TASK.get("heterogeneous" if is_mixed else spec.task, {"name": "sage"})
    options = dict(config)
    if options["name"] == "auto":
        options["name"] = defaults["name"]
    entry = entries.get(options["name"])
    if entry and is_mixed and options["name"] == entry.preset.get("conv") != "rgcn":
        options.update(name="hetero", conv=options["name"])
    elif entry:
        known = {"weight_decay", *entry.option_names(options)} - entry.preset.keys()
        options = {**{key: defaults[key] for key in known & defaults.keys()}, **options}
    return options
