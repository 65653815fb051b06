"""Configs of earlier stored formats. A stored run goes on as it began, whatever defaults change."""

from collections.abc import Mapping
from typing import Any

from tfzoo.data.formats import FORMATS

Config = Mapping[str, Any]


def upgraded(config: Config, format_version: int) -> dict[str, Any]:
    """A stored config, with the options that give what were then the defaults."""
    form = FORMATS.get(config["data"]["name"])
    if format_version > 1 or not form:
        return dict(config)
    return {**config, "data": {**form.format_1_options, **config["data"]}}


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
    # It is no part of the model.
    values["train"]["baseline"] = stored["train"].get("baseline", False)
    # Recipes now spell out the choice of epoch that was the default then.
    if stored["train"].get("monitor") is None and values["train"].get("monitor") == "accuracy":
        values["train"]["monitor"] = None
    return upgraded(values, 1)
