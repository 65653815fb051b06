import collections
import hashlib
import os
import pickle

import numpy as np
import pytest
import scipy.sparse

import tfzoo
from tests.support import assert_close, serving_folder
from tfzoo import graphs, ops
from tfzoo.data.builders import files
from tfzoo.data.builders.planetoid import Planetoid


def write_planetoid(folder, name="pubmed", **changes):
    """Six nodes whose one feature is their number plus one. Node 4 is skipped, as in CiteSeer."""
    neighbours = collections.defaultdict(list, {0: [1, 1], 1: [0], 4: [5], 5: [4]})
    parts = {
        "y": np.eye(2)[[0, 1]],
        "allx": scipy.sparse.csr_matrix([[1.0], [2], [3]]),
        "ally": np.eye(2)[[0, 1, 1]],
        "tx": scipy.sparse.csr_matrix([[6.0], [4]]),
        "ty": np.eye(2)[[1, 0]],
        "graph": neighbours,
    }
    (folder / name).mkdir()
    for key, value in {**parts, **changes}.items():
        (folder / name / f"ind.{name}.{key}").write_bytes(pickle.dumps(value, protocol=2))
    (folder / name / f"ind.{name}.test.index").write_text("5\n3\n")


def test_planetoid_files_are_downloaded_and_read(tmp_path, monkeypatch):
    write_planetoid(tmp_path)
    monkeypatch.setenv("TFZOO_CACHE_DIR", str(tmp_path / "cache"))
    with serving_folder(tmp_path) as address:
        monkeypatch.setenv("TFZOO_DATA_MIRROR", address)
        tfzoo.load_dataset("pubmed")
    data = tfzoo.load_dataset("pubmed")
    assert_close(
        ops.to_dense(graphs.states(data.graph.node_sets["nodes"]))[:, 0], [1, 2, 3, 4, 0, 6]
    )
    assert data.labels.tolist() == [0, 1, 1, 0, -1, 1]
    assert [rows.tolist() for rows in vars(data.split).values()] == [[0, 1], [2], [3, 5]]
    assert data.graph.edge_sets["edges"].total_size == 4
    assert not {"label", "part"} & set(data.graph.node_sets["nodes"].features)

    builder = Planetoid("pubmed")
    (example,) = builder.as_dataset("graphs")
    assert example["graph"].node_sets["nodes"].total_size == 6
    assert "label" in builder.schema.node_sets["nodes"].features


def test_a_download_must_match_its_checksum(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("data")
    monkeypatch.setenv("TFZOO_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("TFZOO_DATA_MIRROR")
    with serving_folder(tmp_path) as address:
        right = files.RawFile("a/file", f"{address}/file", hashlib.sha256(b"data").hexdigest())
        assert files.fetch(right, None).read_text() == "data"
        with pytest.raises(tfzoo.InputError, match="checksum is wrong"):
            files.fetch(files.RawFile("b/file", right.url, "0" * 64), None)
        with pytest.raises(tfzoo.InputError, match="--data_dir"):
            files.fetch(files.RawFile("c/file", f"{address}/absent"), None)
    assert not (tmp_path / "cache/raw/b/file").exists()


def test_a_pickle_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    write_planetoid(tmp_path, y=Trap())
    with pytest.raises(tfzoo.InputError, match="mkdir, which is not data"):
        tfzoo.load_dataset("pubmed", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_an_edge_out_of_range_is_named(tmp_path):
    write_planetoid(tmp_path, graph={0: [6]})
    with pytest.raises(tfzoo.InputError, match="is 6, which is out of range"):
        tfzoo.load_dataset("pubmed", tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("cora", {}, (2708, 1433, 10556, 7, 140, 500, 1000)),
        ("citeseer", {}, (3327, 3703, 2 * 4552 + 124, 6, 120, 500, 1000)),
        ("actor", {"directed": True}, (7600, 932, 30019, 5, 3648, 2432, 1520)),
        ("texas", {"directed": True, "fold": 9}, (183, 1703, 325, 5, 87, 59, 37)),
    ],
)
def test_published_counts(data_dir, name, options, counts):
    data = tfzoo.load_dataset(name, data_dir, **options)
    shape = graphs.states(data.graph.node_sets["nodes"]).shape
    edges, classes = int(data.graph.edge_sets["edges"].total_size), len(data.spec.target.names)
    assert (*shape, edges, classes, *map(len, vars(data.split).values())) == counts


def test_the_pinned_checksums_are_those_of_the_real_files(data_dir):
    for path, digest in files._checksums().items():
        assert hashlib.sha256((data_dir / path).read_bytes()).hexdigest() == digest


def test_a_random_split_keeps_class_shares_and_rare_classes():
    classes = np.repeat([0, 1, 2], [80, 19, 1])
    split = tfzoo.data.random_split(np.arange(100), classes=classes)
    assert [len(rows) for rows in vars(split).values()] == [60, 20, 20]
    assert 99 in split.train
    assert 3 <= (classes[split.test] == 1).sum() <= 5
    with pytest.raises(tfzoo.InputError, match="twice"):
        tfzoo.data.Split([0, 1], [1], [2])
