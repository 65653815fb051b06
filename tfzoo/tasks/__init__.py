"""Heads, losses and metrics, and the Keras model that joins them to a backbone."""

from tfzoo._discovery import import_submodules, public_names
from tfzoo.tasks.heads.base import Head
from tfzoo.tasks.keras.early_stopping import EarlyStopping
from tfzoo.tasks.keras.loops import local_value
from tfzoo.tasks.model import GraphModel, create_model, model_hops, precision
from tfzoo.tasks.objectives import Objective, lower_is_better
from tfzoo.tasks.recommending import link_embeddings, recommend, with_pairs
from tfzoo.tasks.registry import TASKS, Task

import_submodules(__name__)
__all__ = public_names(globals())
