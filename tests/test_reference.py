"""Public names explain their arguments, and the examples in docstrings run."""

import doctest
import importlib
import inspect
import pkgutil
import re

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfzoo
from tests.support import ROOT

PACKAGES = ["data", "evaluation", "evaluation.plots", "graphs", "layers", "models", "ops"]
PACKAGES += ["serving", "tasks", "training"]
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted((ROOT / "tfzoo").rglob("*.py"))
    if ">>> " in file.read_text()
]


def public(package):
    module = pkgutil.resolve_name(f"tfzoo.{package}".rstrip("."))
    for name in dir(module):
        item = getattr(module, name)
        is_code = inspect.isfunction(item) or inspect.isclass(item)
        if is_code and name in module.__all__ and item.__module__.startswith("tfzoo"):
            yield name, item


def unexplained(item):
    if inspect.isclass(item) and issubclass(item, dict | Exception):
        return []
    # A subclass need not repeat its parents, and `**options` may name the class that lists them.
    texts = [own.__doc__ or "" for own in getattr(item, "__mro__", [item])]
    if re.search(r"\*\*options: See `", texts[0]):
        return []
    return [
        name
        for name, parameter in inspect.signature(item).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        and not re.search(rf"(?m)^\s+(\w+, )*{name}(, \w+)*:|`{name}`", "\n".join(texts))
    ]


@pytest.mark.parametrize("package", ["", *PACKAGES])
def test_a_public_name_explains_each_argument(package):
    assert all(item.__doc__ for _, item in public(package))
    assert not {name: missing for name, item in public(package) if (missing := unexplained(item))}


def test_layers_models_and_loaders_have_an_example():
    items = [item for package in ("", "layers", "models") for _, item in public(package)]
    items = [
        item
        for item in items
        if item.__name__ in tfzoo.__all__ or issubclass_of(item, tf.keras.layers.Layer)
    ]
    items += [item for name, item in public("data") if re.match(r"from_|.*_data$", name)]
    items += [entry.backbone for entry in tfzoo.models.entries().values()]
    bases = (tfzoo.InputError, tfzoo.layers.Layer)
    concrete = [item for item in items if not inspect.isabstract(item) and item not in bases]
    assert not {item.__name__ for item in concrete if ">>> " not in item.__doc__}


def issubclass_of(item, base):
    return inspect.isclass(item) and issubclass(item, base)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = {"tfzoo": tfzoo, "tf": tf, "np": np, "pd": pd}
    result = doctest.testmod(importlib.import_module(name), globs=known, report=False)
    assert result.attempted
    assert not result.failed
