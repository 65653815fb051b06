import numpy as np
import pandas as pd
import pytest

import tfzoo
from tests.support import assert_close
from tfzoo import InputError
from tfzoo.data import DATASETS, Split, node_data


def labelled(pattern, split=None, **options):
    ring = tfzoo.graph(np.ones(12), np.arange(12), np.roll(np.arange(12), 1))
    return node_data(ring, pattern * 4, split, **options)


@pytest.mark.parametrize("unknown", [None, np.nan, pd.NA])
@pytest.mark.parametrize(
    ("known", "options"),
    [
        (["a", "b"], {}),
        ([0, 1], {"names": ["a", "b"]}),
        ([0, 1], {"names": np.array(["a", "b"]), "kind": "class"}),
    ],
)
def test_an_unknown_class_is_no_class(known, options, unknown):
    data = labelled([*known, unknown], **options)
    assert (data.spec.target.kind, data.spec.target.names) == ("class", ("a", "b"))
    assert data.labels.tolist() == [0, 1, -1] * 4
    assert (data.split.numbers(12) >= 0).tolist() == [True, True, False] * 4


@pytest.mark.parametrize("unknown", [None, np.nan, pd.NA])
def test_fractions_beside_an_unknown_label_are_values(unknown):
    data = labelled([0.5, 2.0, unknown])
    assert data.spec.target.kind == "values"
    assert_close(np.nan_to_num(data.labels[:3, 0], nan=-1), [0.5, 2, -1])


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        ([0, 1, 2], {"names": ["a", "b"]}, "a class 2, but only 2"),
        (["a", "b", "a"], {"names": ["a", "b"]}, "must be numbers"),
        (["a", "b", "a"], {"kind": "values"}, "must be numbers"),
        ([[0, 1], [1, 0], [1, 1]], {"names": ["a"]}, "1 names for 2 label columns"),
        ([[-1], [1], [1]], {"kind": "labels"}, "0 or 1.*not -1"),
        ([0, 1, 1], {"split": Split([0], [1], [12])}, "split.test names node 12"),
    ],
)
def test_labels_that_do_not_fit_are_refused(pattern, options, message):
    with pytest.raises(InputError, match=message):
        labelled(pattern, **options)


def test_a_registered_name_may_have_capitals(monkeypatch):
    monkeypatch.setitem(DATASETS, "MyRing", lambda data_dir: labelled([0, 1, 1]))
    assert tfzoo.load_dataset("MyRing").labels.tolist() == [0, 1, 1] * 4


@pytest.mark.parametrize(
    "name", ["ogb", "readings", "records", "samples", "smiles", "tables", "triples"]
)
def test_a_source_names_the_file_that_it_lacks(name):
    with pytest.raises(InputError, match=r"missing .*'(path|edges)'"):
        tfzoo.load_dataset(name)
