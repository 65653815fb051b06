"""A new model reads the data's edge features if it can, and says so if it cannot."""

import warnings
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tfzoo import graphs, layers, models
from tfzoo.errors import InputError
from tfzoo.tasks.registry import TASKS

OPTION = "use_edge_features"


def has_edge_features(spec: graphs.DataSpec) -> bool:
    """Whether edges still have features, other than weights, when they reach a model.

    Args:
      spec: Of the data.
    """
    names = graphs.non_auxiliary(spec.schema.edge_sets)
    if not any(set(spec.schema.edge_sets[name].features) - {graphs.WEIGHT} for name in names):
        return False
    graph = graphs.preprocess(graphs.synthetic_graph(spec.schema), spec.transforms)
    return any(graphs.has_states(graph.edge_sets[n]) for n in graphs.non_auxiliary(graph.edge_sets))


def with_default(
    entry: models.ModelEntry, options: Mapping[str, Any], is_given: bool
) -> dict[str, Any]:
    """The options of a new model.

    Args:
      entry: The model.
      options: The user's.
      is_given: Whether the data has edge features.
    """
    if OPTION in entry.option_names(options):
        return {OPTION: True, **options} if is_given else dict(options)
    conv = entry.conv(options)
    if conv and conv.edge_features and options.get(OPTION) is False:
        raise InputError(f"{conv.layer.__name__} cannot do without edge features.")
    # The model has no choice; `check` compares what it does with what was asked.
    return {key: value for key, value in options.items() if key != OPTION}


def as_stored(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Options that rebuild a stored model, which may be older than its layers' edge features.

    Args:
      name: Of the model.
      options: As they were stored.
    """
    entry = models.entries().get(name)
    conv = entry and entry.conv(options)
    if entry and conv and OPTION in conv.options and OPTION in entry.option_names(options):
        return {OPTION: conv.options[OPTION], **options}
    return dict(options)


def check(model: tf.keras.Model, options: Mapping[str, Any], is_given: bool) -> None:
    """Raises if edge features were asked for and are not read, and warns if they are just not read.

    Args:
      model: A built `GraphModel`.
      options: The user's.
      is_given: Whether the data has edge features.
    """
    asked = {**options, **(options.get("conv_options") or {})}.get(OPTION)
    if asked is False or not (asked or is_given):
        return
    if not is_given:
        raise InputError(f"{OPTION} is on, and the data's edges have no features.")
    convs = [layer for layer in model.backbone.submodules if isinstance(layer, layers.Conv)]
    if any(conv.reads_edge_features for conv in convs):
        return
    readers = sorted(
        name
        for name, conv in layers.CONVS.items()
        if conv.edge_features or issubclass(conv.layer, layers.EdgeAwareConv)
    )
    problem = f"The model {model.name!r} does not read the edges' features. These do: "
    problem += f"{', '.join(readers)}."
    if asked:
        raise InputError(problem)
    # A head whose rows are edges reads their features itself.
    if not TASKS[model.spec.task].rows_are_edges:
        warnings.warn(f"{problem} To go without them, set {OPTION}=False.", stacklevel=3)
