import json
import shutil

import numpy as np
import pytest

import tfzoo
from tests.support import assert_close, serving_folder
from tfzoo.data.builders.tu import TU
from tfzoo.data.formats.tu.loading import predict_tu

COUNT = 12


def write_tu(folder, name="Toy", **changes):
    """Graph `g` is an edge, listed twice, and an isolated node. All nodes' attributes are `g`."""
    first = 3 * np.arange(COUNT) + 1
    parts = {
        "A": [f"{a}, {b}" for n in first for a, b in [(n, n + 1), (n + 1, n)] * 2],
        "graph_indicator": np.repeat(np.arange(1, COUNT + 1), 3),
        "graph_labels": [-1, 1] * (COUNT // 2),
        "node_labels": [5, 9, 5] * COUNT,
        "node_attributes": np.repeat(np.arange(COUNT), 3) + 1.0,
        "edge_labels": [0, 0, 0, 0, 1, 1, 1, 1] * (COUNT // 2),
    }
    (folder / name).mkdir(parents=True)
    for part, lines in {**parts, **changes}.items():
        if lines is not None:
            (folder / name / f"{name}_{part}.txt").write_text("".join(f"{x}\r\n" for x in lines))
    return folder / name


def states(graph, name="nodes"):
    return {**graph.node_sets, **graph.edge_sets}[name]["hidden_state"].numpy()


def test_a_folder_a_zip_and_a_download_are_the_same(tmp_path, monkeypatch):
    folder = write_tu(tmp_path / "own" / "tu")
    archive = shutil.make_archive(tmp_path / "mirror/tu/Toy", "zip", folder.parent)
    data = tfzoo.load_dataset("tu", path=folder)
    assert_close(states(data.graph)[3:6], [[1, 0, 2], [0, 1, 2], [1, 0, 2]])
    assert_close(states(data.graph, "edges")[:4], [[1, 0], [1, 0], [0, 1], [0, 1]])
    assert (data.spec.target.names, data.folds) == (("-1", "1"), 10)
    assert not data.graph.context.features

    monkeypatch.setenv("TFZOO_CACHE_DIR", str(tmp_path / "cache"))
    with serving_folder(tmp_path / "mirror") as address:
        monkeypatch.setenv("TFZOO_DATA_MIRROR", address)
        others = [tfzoo.load_dataset("Toy"), tfzoo.load_dataset("toy", tmp_path / "own")]
    for other in [*others, tfzoo.load_dataset("tu", path=archive)]:
        assert_close(states(other.graph), states(data.graph))
        assert_close(other.labels, data.labels)
    assert len(TU("Toy").as_dataset("graphs")) == COUNT


def test_attributes_are_scaled_by_the_training_graphs(tmp_path):
    data = tfzoo.load_dataset("tu", path=write_tu(tmp_path), fold=3)
    scaled = states(data.preprocessed)[::3, 2][data.split.train]
    assert_close([scaled.mean(), scaled.std()], [0, 1])


def test_bare_graphs_get_degrees_and_numbers_are_regressed(tmp_path):
    bare = dict.fromkeys(["node_labels", "node_attributes", "graph_labels"])
    data = tfzoo.load_dataset("tu", path=write_tu(tmp_path, **bare, graph_attributes=range(COUNT)))
    assert_close(states(data.preprocessed)[:3], [[0, 1], [0, 1], [1, 0]])
    assert data.spec.target.kind == "values"


def test_new_graphs_are_read_with_the_training_labels(tmp_path):
    spec = tfzoo.load_dataset("tu", path=write_tu(tmp_path), attributes=False).spec
    new = write_tu(tmp_path, "New", node_labels=[9, 9, 7] * COUNT, graph_labels=None)

    def answer(graph):
        assert_close(states(graph)[:3], [[0, 1], [0, 1], [0, 0]])
        return {"probabilities": np.tile([0.2, 0.8], (COUNT, 1))}

    assert predict_tu(spec, answer, new)["prediction"].tolist() == ["1"] * COUNT


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": ["1, 4"]}, "line 1 of Toy_A.txt joins two graphs"),
        ({"A": ["1, 2", "0, 1"]}, "line 2 of Toy_A.txt leaves nodes"),
        ({"A": None}, "NAME_A.txt"),
        ({"graph_indicator": None}, "Toy_graph_indicator.txt is missing"),
        ({"node_labels": [1, 2]}, "has 2 lines, and should have 36"),
        ({"node_labels": ["x"] * 36}, "Toy_node_labels.txt"),
        ({"node_attributes": ["nan"] * 36}, "not finite"),
        ({"graph_labels": None}, "neither graph_labels"),
    ],
)
def test_damaged_sets(changes, message, tmp_path):
    with pytest.raises(tfzoo.InputError, match=message):
        tfzoo.load_dataset("tu", path=write_tu(tmp_path, **changes))


def test_stored_folds_must_fit_the_graphs(tmp_path):
    write_tu(tmp_path / "tu", "NCI1")
    (tmp_path / "tu_splits").mkdir()
    folds = [{"test": [0], "model_selection": [{"train": [1], "validation": [2]}]}]
    (tmp_path / "tu_splits/NCI1_splits.json").write_text(json.dumps(folds))
    with pytest.raises(tfzoo.InputError, match="for another NCI1"):
        tfzoo.load_dataset("nci1", tmp_path)
    assert tfzoo.load_dataset("nci1", tmp_path, folds=3).folds == 3


def test_imdb_binary_has_its_published_counts_and_folds(data_dir):
    data = tfzoo.load_dataset("IMDB-BINARY", data_dir, fold=4)
    assert "1,000 graphs, 19,773 nodes, 193,062 edges" in repr(data)
    stored = json.loads((data_dir / "tu_splits/IMDB-BINARY_splits.json").read_text())[4]
    assert data.split.test.tolist() == stored["test"]
    assert data.split.validation.tolist() == stored["model_selection"][0]["validation"]


def test_a_temporal_set_is_refused_by_name(tmp_path):
    files = {"A": "1, 2", "graph_indicator": "1\n1", "node_labels": "0, 0, 8, 1\n0, 0"}
    for part, text in files.items():
        (tmp_path / f"SET_{part}.txt").write_text(text)
    with pytest.raises(tfzoo.InputError, match="temporal"):
        tfzoo.load_dataset("tu", path=tmp_path)
