"""From a config to a trained and exported model.

Recipes import `config`, which must stay free of TensorFlow; so the other names load on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tfzoo.training.config import load_config, recipe, recipe_names

if TYPE_CHECKING:
    from tfzoo.training.beam_sampling import write_samples
    from tfzoo.training.fitting import fit_model, load_data
    from tfzoo.training.recommending import recommend
    from tfzoo.training.revisiting import data_of, evaluate, export_run
    from tfzoo.training.running import run, run_folds
    from tfzoo.training.sweeping import sweep

_HOMES = {
    "data_of": "revisiting",
    "evaluate": "revisiting",
    "export_run": "revisiting",
    "fit_model": "fitting",
    "load_data": "fitting",
    "recommend": "recommending",
    "run": "running",
    "sweep": "sweeping",
    "write_samples": "beam_sampling",
    "run_folds": "running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
