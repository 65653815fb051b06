"""Lets a new layer, model, task or data set be one file that registers itself."""

import importlib
import pkgutil
import sys


def import_submodules(package: str) -> None:
    """Imports every module below `package`."""
    for module in pkgutil.walk_packages(sys.modules[package].__path__, f"{package}."):
        importlib.import_module(module.name)
