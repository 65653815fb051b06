"""Every backbone by name. Each registered convolution is one too, as a plain stack."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Any

import tensorflow as tf

from tfzoo import graphs, layers
from tfzoo.errors import choose, parameter_names
from tfzoo.models.stack import Stack


@dataclasses.dataclass(frozen=True)
class ModelEntry:
    """How to make a backbone: a Keras layer from GraphTensor to GraphTensor.

    Attributes:
      backbone: Takes `output_units`, the options and, if it names it, the `spec`. If it takes
        `conv` and `conv_options`, users can give the convolution's options beside its own. It has
        the attribute `hops`: how far from a node its result reads, or None if it is not local.
      preset: The options that make it this model.
      tasks: The tasks that it serves; None for all that read node states.
      defaults: Options of the head or of training that suit this model better than the task's.

    Example:
      >>> tfzoo.models.entries()["gcnii"].preset["depth"]
      16
    """

    backbone: Callable[..., tf.keras.layers.Layer]
    preset: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    tasks: Collection[str] | None = None
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def conv(self, options: Mapping[str, Any]) -> layers.ConvEntry | None:
        """The convolution that these options choose. It says what the model is fit for.

        Args:
          options: Of `create_model`.
        """
        name = {**self.preset, **options}.get("conv")
        return None if name is None else choose("convolution", name, layers.CONVS)

    def _conv_option_names(self, options: Mapping[str, Any]) -> set[str]:
        conv = self.conv(options)
        own = parameter_names(self.backbone)
        return conv.option_names() - own - {"name"} if conv and "conv_options" in own else set()

    def option_names(self, options: Mapping[str, Any]) -> set[str]:
        """All that `create` takes.

        Args:
          options: Those that are given already, since a convolution brings its own.
        """
        own = parameter_names(self.backbone) - {"output_units", "spec"}
        return own | self._conv_option_names(options)

    def create(
        self, output_units: int | None, spec: graphs.DataSpec, **options: Any
    ) -> tf.keras.layers.Layer:
        """A new backbone.

        Args:
          output_units: The width of its final result; None ends on hidden states.
          spec: Of the data.
          **options: Of the backbone or its convolution.
        """
        options = {**self.preset, **options}
        if "spec" in parameter_names(self.backbone):
            options["spec"] = spec
        flat = {k: options.pop(k) for k in self._conv_option_names(options) & options.keys()}
        if flat:
            options["conv_options"] = {**flat, **options.get("conv_options", {})}
        return self.backbone(output_units=output_units, **options)


PRESETS: dict[str, ModelEntry] = {}


def entries() -> dict[str, ModelEntry]:
    """All models: the presets, and a plain stack of each other convolution."""
    return {**{name: ModelEntry(Stack, {"conv": name}) for name in layers.CONVS}, **PRESETS}
