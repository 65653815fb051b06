"""`help` on any public layer or model explains it by itself."""

import inspect
import re

import pytest

from tests.support import ROOT
from tfzoo import layers, models
from tfzoo.layers.docstrings import accepted_arguments, documented_arguments

_EXPORTED = [*vars(layers).values(), *vars(models).values()]
_REGISTERED = [entry.backbone for entry in models.entries().values()]
PUBLIC = {
    kind.__name__: kind
    for kind in [*_EXPORTED, *_REGISTERED]
    if inspect.isclass(kind) and issubclass(kind, layers.Layer) and kind is not layers.Layer
}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_argument_is_explained(name):
    kind = PUBLIC[name]
    assert [*documented_arguments(kind.__doc__)] == [*accepted_arguments(kind), "**kwargs"]


@pytest.mark.parametrize("name", layers.CONVS)
def test_the_explained_arguments_are_those_that_a_convolution_takes(name):
    entry = layers.CONVS[name]
    explained = documented_arguments(entry.layer.__doc__).keys() - {"**kwargs"}
    assert explained == entry.option_names() - {"name", "dtype"}


def test_an_inherited_argument_shows_its_default():
    heads = documented_arguments(layers.GATConv.__doc__)["heads"]
    assert heads == "heads: How many attention heads. Default: `1`."


def test_the_models_page_has_a_row_for_every_model():
    page = (ROOT / "docs" / "models.md").read_text()
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", page))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(models.entries())
