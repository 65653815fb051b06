import ast

import pytest

import tfzoo
from tests.support import ROOT, python

# Each may import only those before it.
PACKAGES = [
    "ops",
    "graphs",
    "layers",
    "models",
    "tasks",
    "data",
    "serving",
    "evaluation",
    "training",
]


def _imported_packages(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                path = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
                if path[0] == "tfzoo" and len(path) > 1:
                    yield path[1]


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_those_above_it(package):
    later = set(PACKAGES[PACKAGES.index(package) + 1 :])
    for file in (ROOT / "tfzoo" / package).rglob("*.py"):
        assert not later & set(_imported_packages(file)), file


def test_the_wheel_lists_every_package():
    listed = (ROOT / "setup.cfg").read_text().split()
    for file in (ROOT / "tfzoo").rglob("__init__.py"):
        assert ".".join(file.parent.relative_to(ROOT).parts) in listed


def test_every_public_name_resolves():
    assert {"graph", "layers", "load_dataset", "create_model", "export", "load_model"} <= {
        *dir(tfzoo)
    }
    assert all(getattr(tfzoo, name) for name in tfzoo.__all__)


def test_recipes_do_not_import_tensorflow():
    code = """
import sys, tfzoo
for name in tfzoo.training.recipe_names():
    tfzoo.training.load_config(name)
assert "tensorflow" not in sys.modules
"""
    result = python("-c", code)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "before", ["", "import keras", "import tensorflow as tf; tf.keras.layers.Dense"]
)
def test_tf_keras_is_keras_2_in_any_import_order(before, monkeypatch):
    monkeypatch.delenv("TF_USE_LEGACY_KERAS")
    code = f"""{before}
import tfzoo
import tensorflow as tf
from tensorflow.keras import layers
from tensorflow.keras.optimizers import Adam
for kind in layers.Dense, tf.keras.Model, Adam, tfzoo.layers.GCNConv.__mro__[3]:
    assert kind.__module__.startswith("tf_keras"), kind
"""
    result = python("-c", code)
    assert result.returncode == 0, result.stderr
