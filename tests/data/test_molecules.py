import gzip

import numpy as np
import pandas as pd
import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.datasets.ogbg_molpcba import ogbg_molpcba_dataset_builder

import tfzoo
from tests.layers.cases import states
from tests.support import ROOT, assert_close, launch
from tfzoo.data.formats.smiles.chemistry import from_smiles, scaffold_split
from tfzoo.data.formats.smiles.loading import from_smiles_table

SMILES = [f"C1{'C' * ring}1{tail}" for ring in range(2, 22) for tail in ("O", "N")]


def table(**columns):
    return pd.DataFrame({"SMILES": SMILES, "size": np.linspace(0, 1, len(SMILES)), **columns})


def test_a_molecule_is_its_heavy_atoms_and_bonds():
    graph = from_smiles(["CC=O", " [Na+].[Cl-] ", "c1ccccc1"])
    edges = graph.edge_sets["edges"]
    assert graph.node_sets["nodes"].sizes.numpy().tolist() == [3, 2, 6]
    assert edges.sizes.numpy().tolist() == [4, 0, 12]
    pairs = np.c_[edges.adjacency.source, edges.adjacency.target][:4].tolist()
    assert pairs == [[1, 0], [0, 1], [2, 1], [1, 2]]
    assert states(graph, "edges")[:5, :4].argmax(axis=1).tolist() == [0, 0, 1, 1, 3]
    assert states(graph).shape == (11, 56)
    assert len(np.unique(states(graph), axis=0)) == 6


def test_the_spelling_of_a_molecule_changes_no_feature():
    one, other = map(from_smiles, ["N[C@@H](C)/C=C/C(=O)O", "OC(=O)/C=C/[C@H](C)N"])
    for name in ("nodes", "edges"):
        assert_close(*(sorted(states(graph, name).round(5).tolist()) for graph in (one, other)))


def test_scaffolds_go_by_falling_size_and_then_from_the_end():
    split = scaffold_split(np.arange(10), list("xaaaabbbyz"))
    assert [rows.tolist() for rows in vars(split).values()] == [[*range(1, 8), 9], [8], [0]]
    with pytest.raises(tfzoo.InputError, match="random"):
        scaffold_split(np.arange(10), [""] * 10)


def test_unparsed_rows_are_reported_and_keep_their_place_in_predictions(tmp_path):
    frame = table()
    frame.loc[[1, 4, 5], "SMILES"] = ["C1CC", "", "CC O"]
    frame.to_csv(tmp_path / "m.csv", sep=";", index=False)
    with pytest.warns(UserWarning, match="3 of 40 SMILES.*row 3 'C1CC', row 6 '', row 7 'CC O'"):
        data = tfzoo.load_dataset("smiles", path=tmp_path / "m.csv")
    parsed = frame.drop([1, 4, 5])
    assert_close(data.labels[:, 0], parsed["size"])
    rings = [{text[:-1] for text in data.ids[rows]} for rows in vars(data.split).values()]
    assert sum(map(len, rings)) == len(set.union(*rings))

    model = tfzoo.create_model("gine", data, units=4, depth=1)
    with pytest.warns(UserWarning, match="3 of 40"):
        found = tfzoo.predict(tfzoo.export(model, tmp_path / "model"), smiles=tmp_path / "m.csv")
    assert found["SMILES"].tolist() == frame["SMILES"].tolist()
    assert np.flatnonzero(found["prediction"].isna()).tolist() == [1, 4, 5]
    assert_close(found["prediction"].dropna(), model(from_smiles(parsed["SMILES"]))[:, 0], 1e-4)


def test_several_labels_with_gaps_and_a_split_of_one_s_own():
    frame = table(a=[1, 0, None, 1] * 10, b=["yes", "", "no", "no"] * 10)
    frame["set"] = ["train", "train", "valid", "test", "train"] * 8
    data = from_smiles_table(frame, "A, b")
    assert (data.spec.target.kind, data.spec.target.names) == ("labels", ("a", "b"))
    np.testing.assert_equal(data.labels[:3], [[1, 1], [0, np.nan], [np.nan, 0]])
    assert data.split.test.tolist() == list(range(3, 40, 5))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (table(other=1), "Give --label"),
        (table().rename(columns={"SMILES": "formula"}), "Unknown column 'smiles'"),
        (table(SMILES="?"), "none of the 40"),
    ],
)
def test_bad_tables(frame, message):
    with pytest.raises(tfzoo.InputError, match=message):
        from_smiles_table(frame)


def test_esol_has_deepchem_s_split(data_dir):
    data = tfzoo.load_dataset("esol", data_dir)
    assert [len(rows) for rows in vars(data.split).values()] == [902, 113, 113]
    assert_close(data.labels[:2, 0], [-0.77, -3.3])


def test_ogbg_molpcba_as_tfds_prepares_it(tmp_path, monkeypatch):
    """Ten molecules in OGB's raw files. Number `n` is a chain of `n + 1` atoms of element `n`."""
    sizes = np.arange(1, 11)
    labels = np.where(np.arange(128) < 3, sizes[:, None] % 2, np.nan)
    files = {
        "raw/num-node-list": sizes,
        "raw/num-edge-list": sizes - 1,
        "raw/edge": [(k, k + 1) for size in sizes for k in range(size - 1)],
        "raw/node-feat": np.repeat(sizes - 1, sizes)[:, None] * np.eye(1, 9),
        "raw/edge-feat": np.ones((45, 3)),
        "raw/graph-label": labels,
        "split/scaffold/train": range(6),
        "split/scaffold/valid": [6, 7],
        "split/scaffold/test": [8, 9],
    }
    for name, values in files.items():
        path = tmp_path / "pcba" / f"{name}.csv.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            gzip.compress(pd.DataFrame(values).to_csv(header=False, index=False).encode())
        )
    monkeypatch.setattr(tfds.download.DownloadManager, "download_and_extract", lambda *_: tmp_path)
    ogbg_molpcba_dataset_builder.Builder(data_dir=tmp_path / "data").download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )

    data = tfzoo.load_dataset("ogbg_molpcba", tmp_path / "data")
    ((graph, found, weights),) = data.train
    atoms = graph.node_sets["nodes"].sizes.numpy()
    assert sorted(atoms) == [1, 2, 3, 4, 5, 6]
    assert_close(graph.edge_sets["edges"].sizes, 2 * atoms - 2)
    assert_close(states(graph).argmax(axis=1), np.repeat(atoms - 1, atoms))
    assert (states(graph).shape[1], states(graph, "edges").shape[1]) == (174, 13)
    assert_close(found[:, 0], atoms % 2)
    assert_close(weights, ~np.isnan(labels[:6]))
    model = tfzoo.create_model("gine", data, units=4, depth=1)
    assert np.isfinite(model.fit(data.train, verbose=0).history["loss"]).all()
    assert model.predict(data.test).shape == (2, 128)


def test_mirror_images_and_isotopes_differ_however_they_are_spelled():
    spellings = ["N[C@@H](C)C(=O)O", "OC(=O)[C@H](C)N", "N[C@H](C)C(=O)O", "N[13CH](C)C(=O)O"]
    marks = [from_smiles(text).node_sets["nodes"]["isomer"].numpy().sum(0) for text in spellings]
    # L-alanine is S.
    assert_close(marks, [[0, 1, 0], [0, 1, 0], [1, 0, 0], [0, 0, 1]])
    for version, width in ((1, 56), (2, 59)):
        assert states(from_smiles_table(table(), version=version).preprocessed).shape[1] == width


def test_a_condition_is_read_and_another_measurement_is_named(tmp_path):
    rows = pd.DataFrame({"smiles": np.repeat(SMILES[:20], 3), "solvent": ["a", "b", "c"] * 20})
    rows["rate"] = np.tile([0, 1, 2], 20) + np.random.default_rng(0).normal(0, 0.4, 60)
    rows = rows.assign(log_rate=np.log(5 + rows["rate"]), fast=rows["rate"] > 1, runs=[1, 2] * 30)
    data = from_smiles_table(rows, "rate", sample_weight="runs")
    assert data.spec.details["smiles"]["features"] == {"solvent": "category"}
    assert any(line.startswith("left out") and "log_rate, fast" in line for line in data.notes)
    assert_close(data.sample_weight, rows["runs"])
    for options, used in (
        ({"ignore": "solvent,runs"}, []),
        ({"features": "log_rate"}, ["log_rate"]),
    ):
        details = from_smiles_table(rows, "rate", **options).spec.details["smiles"]
        assert list(details.get("features", ())) == used

    model = tfzoo.create_model("gine", data, units=4, depth=1, norm=None, learning_rate=0.02)
    model.fit(data.train, epochs=60, verbose=0)
    export = tfzoo.export(model, tmp_path / "model")
    found = tfzoo.predict(export, smiles=rows[["solvent", "smiles"]])
    assert_close(found.groupby("solvent")["prediction"].mean(), [0, 1, 2], 0.35)
    for unfit in (rows[["smiles"]], rows.assign(solvent="water")):
        with pytest.raises(tfzoo.InputError, match="solvent"):
            tfzoo.predict(export, smiles=unfit)


def test_a_model_of_the_first_features_is_fine_tuned_on_those():
    model, data = tfzoo.serving.transfer(
        ROOT / "saved_models/gine_esol", from_smiles_table(table())
    )
    assert data.spec.details["smiles"]["format_version"] == 1
    assert model.predict(from_smiles("CCO")).shape == (1, 1)


def test_the_launcher_takes_weights_masks_and_a_marker(tmp_path, capsys):
    rows = table(active=[1, 0, 0, 0, -1] * 8, train_mask=np.arange(40) < 30)
    rows["size"] += 1
    rows.to_csv(tmp_path / "m.csv", index=False)
    flags = "--label=active", "--unlabelled=-1", "--class_weight=1=4", "--sample_weight=size"
    run = f"--workdir={tmp_path}/run", "--config.train.epochs=1"
    launch("train", f"--smiles={tmp_path}/m.csv", *flags, *run)
    said = capsys.readouterr().out
    for line in ("split: train_mask", "sample weight: size", "training: 0 1, 1 4.", "19 / 5 / 8"):
        assert line in said
