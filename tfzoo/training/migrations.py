"""Configs of earlier stored formats. A stored run goes on as it began, whatever defaults change."""

from collections.abc import Mapping
from typing import Any

from tfzoo.data.formats import FORMATS

Config = Mapping[str, Any]
# A key of `data`: format 1 took options that changed nothing, which are now refused.
IGNORE_UNUSED = "ignore_unused"


def upgraded(config: Config, format_version: int) -> dict[str, Any]:
    """A stored config, with the options that give what were then the defaults."""
    if format_version > 1:
        return dict(config)
    data = config["data"]
    form = FORMATS.get(data["name"])
    may_have_unused = data.get("seed") or isinstance(data.get("sampler"), Mapping)
    lenient = {IGNORE_UNUSED: True} if may_have_unused else {}
    return {**config, "data": {**(form.format_1_options if form else {}), **lenient, **data}}


def as_in_format_1(config: Config, stored: Config, usual: Config) -> dict[str, Any]:
    """What the command that gives `config` today gave in format 1, upgraded.

    Args:
      config: From today's defaults and the user's own values.
      stored: The upgraded config of the run to compare it with.
      usual: The values of `train` keys that no default of a format sets.
    """
    values = {section: dict(own) for section, own in config.items()}
    form = FORMATS.get(config["data"]["name"])
    if form and form.format_1_defaults is not None:
        for section, own in values.items():
            today = form.defaults.get(section, {})
            then = form.format_1_defaults.get(section, today)
            for key in {*today, *then}:
                if own.get(key) == today.get(key, usual.get(key)):
                    own.pop(key, None)
                    own.update({key: then[key]} if key in then else {})
    # The launcher added it for a model that cannot do without.
    if stored["data"].get("edge_features") and values["model"]["name"] == "gine":
        values["data"].setdefault("edge_features", True)
    # It is no part of the model.
    values["train"]["baseline"] = stored["train"].get("baseline", False)
    # Recipes now spell out the choice of epoch that was the default then.
    if stored["train"].get("monitor") is None and values["train"].get("monitor") == "accuracy":
        values["train"]["monitor"] = None
    return upgraded(values, 1)
