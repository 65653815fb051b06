"""Lets a new layer, model, task or data set be one file that registers itself."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

# A function, or "module:function" for one that is imported on first use.
Function = Callable[..., Any] | str


def import_submodules(package: str) -> None:
    """Imports every module below `package`."""
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)


def resolve(function: Function) -> Callable[..., Any]:
    """The function itself, imported if need be."""
    return pkgutil.resolve_name(function) if isinstance(function, str) else function
