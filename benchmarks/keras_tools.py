"""What the tfzoo contenders of all suites share."""

from typing import Any

from benchmarks.row import Work


def fitting_steps(model: Any, examples: Any) -> Work:
    """`fit` for so many steps inside one epoch."""
    return lambda steps: model.fit(examples, steps_per_epoch=steps, verbose=0)


def fitting_epochs(model: Any, examples: Any) -> Work:
    """`fit` for so many epochs."""
    return lambda epochs: model.fit(examples, epochs=epochs, verbose=0)
