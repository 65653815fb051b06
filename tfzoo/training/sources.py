"""The configs that `tfzoo train` starts from when it is given a user's own files."""

from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

import tfzoo
from tfzoo.data.formats import FORMATS
from tfzoo.training.config import recipe


def own_data_config(source: str, options: Mapping[str, Any], model: str | None) -> ConfigDict:
    """The config for a loader with these options, and a model's name if the user chose one."""
    values = {"model": {"name": "auto"}, **FORMATS[source].defaults}
    is_default = model in (None, values["model"]["name"])
    return recipe(
        data={"name": source, **values.get("data", {}), **options},
        model=values["model"] if is_default else {"name": model},
        train=values.get("train"),
    )


def model_options(
    config: Mapping[str, Any], spec: Any, entries: Mapping[str, Any]
) -> dict[str, Any]:
    """`config.model` for data from tables, over the defaults for the task that they hold."""
    sets = (*spec.schema.node_sets, *spec.schema.edge_sets)
    is_mixed = sum(not name.startswith("_") for name in sets) > 2
    defaults = tfzoo.tasks.TASKS[spec.task].default_model
    # The table model reads any number of types.
    defaults = {"name": "rgcn"} if is_mixed and defaults["name"] != "tabular" else defaults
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
