import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import tfzoo
from tests.support import assert_close
from tfzoo import InputError
from tfzoo.data import DATASETS, Split, node_data


def labelled(pattern, split=None, count=4, **options):
    ring = tfzoo.graph(np.ones(12), np.arange(12), np.roll(np.arange(12), 1))
    return node_data(ring, pattern * count, split, **options)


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
        ([0, 1, 1], {"split": Split([0], [1], [2]), "seed": 1}, "the split is given"),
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


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (np.array([[0], [1], [2], [2]]), {}, [0, 1, 2, 2]),
        (np.array([["a"], ["b"], ["c"], ["c"]]), {}, [0, 1, 2, 2]),
        (np.eye(4, 3), {"kind": "class"}, [0, 1, 2, -1]),
        (np.array([0, 1, 2, -1]), {}, [0, 1, 2, -1]),
        (np.array([0, 1, 2, -100]), {}, [0, 1, 2, -1]),
        (np.array([0, 1, 1, -1]), {"names": ["no", "yes"]}, [0, 1, 1, -1]),
        (np.array([1, 1, -1, -1]), {}, [1, 1, 0, 0]),
    ],
)
def test_classes_in_the_forms_that_libraries_give(labels, options, expected):
    data = labelled(labels.tolist() * 3, count=1, **options)
    assert data.labels.tolist() == expected * 3
    assert ((data.split.numbers(12) >= 0) == (data.labels >= 0)).all()


def test_sparse_labels_are_read_and_an_unclear_minus_one_is_asked_about():
    data = labelled(scipy.sparse.csr_array(np.tile(np.eye(3), (4, 1))), count=1)
    assert (data.spec.target.kind, data.labels.shape) == ("labels", (12, 3))
    for pattern in ([0, 1, -1], [[0, 1], [1, -1], [0, 0]]):
        with pytest.raises(InputError, match="-1"):
            labelled(pattern)


@pytest.mark.parametrize("dtype", [bool, "uint8", "int64", "float32"])
def test_masks_of_any_type_as_a_tuple(dtype):
    masks = [(np.arange(12) // 4 == part).astype(dtype) for part in range(3)]
    for split in (tuple(masks), Split(*masks)):
        assert labelled([0, 1, 1], split).split.numbers(12).tolist() == [0] * 4 + [1] * 4 + [2] * 4
    with pytest.raises(InputError, match="11 rows for 12"):
        labelled([0, 1, 1], [mask[1:] for mask in masks])
