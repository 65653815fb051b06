"""Graph neural networks for TensorFlow and Keras.

Names load on first use, because importing TensorFlow takes seconds.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tfzoo import _keras2

__version__ = "0.1.0"

_keras2.select()

if TYPE_CHECKING:
    from tfzoo import data, graphs, layers, models, ops, plots, serving, tasks, training
    from tfzoo.data import (
        from_networkx,
        from_readings,
        from_scipy,
        from_tables,
        from_triples,
        load_dataset,
        to_networkx,
    )
    from tfzoo.errors import InputError
    from tfzoo.graphs import graph
    from tfzoo.serving import explain, export, load_model, predict, transfer
    from tfzoo.tasks import EarlyStopping, create_model

_PACKAGES = ("data", "graphs", "layers", "models", "ops", "plots", "serving", "tasks", "training")
_HOMES = {
    "transfer": "serving",
    "from_readings": "data",
    "from_triples": "data",
    "EarlyStopping": "tasks",
    "InputError": "errors",
    "create_model": "tasks",
    "explain": "serving",
    "export": "serving",
    "from_networkx": "data",
    "from_scipy": "data",
    "from_tables": "data",
    "predict": "serving",
    "to_networkx": "data",
    "graph": "graphs",
    "load_dataset": "data",
    "load_model": "serving",
}
__all__ = sorted([*_PACKAGES, *_HOMES])


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"tfzoo.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"tfzoo.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'tfzoo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
