"""Lets a new layer, model, task or data set be one file that registers itself."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

# A function, or "module:function" for one that is imported on first use.
Function = Callable[..., Any] | str


def import_submodules(package: str) -> None:
    """Imports every module below `package`."""
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)


def public_names(names: Mapping[str, Any]) -> list[str]:
    """A package's `__all__`, from its `globals()`: what it imports, other than modules."""
    return [
        name
        for name, value in names.items()
        if not (name.startswith("_") or inspect.ismodule(value) or name in globals())
    ]


def resolve(function: Function) -> Callable[..., Any]:
    """The function itself, imported if need be."""
    return pkgutil.resolve_name(function) if isinstance(function, str) else function
