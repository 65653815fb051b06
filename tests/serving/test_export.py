import json
import os
import re
import shutil

import numpy as np
import pytest
import tensorflow as tf

import tfzoo
from tests.problems.nodes import node_problem, seed_row
from tests.problems.tables import member_tables
from tests.serving.loading import Refused, serve
from tests.support import ROOT, assert_close, python
from tfzoo import serving
from tfzoo.serving import examples


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    data = node_problem(sparse=True, weighted=True)
    model = tfzoo.create_model("gcn", data, units=8)
    return data, model, tfzoo.export(model, tmp_path_factory.mktemp("base"))


def request(exported, signature="serving_default"):
    data, model, _ = exported
    tensors = serving.requests(model)[signature].from_graph(seed_row(data))
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def ints(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize(
    ("signature", "name", "change", "message"),
    [
        ("serving_default", "source", lambda v: v + 1, "source is out of range"),
        ("serving_default", "target", lambda v: v - 1, "target is out of range"),
        ("serving_default", "target", lambda v: v[1:], "target has the wrong length"),
        ("serving_default", "weight", lambda v: v[1:], "weight has the wrong length"),
        ("serving_default", "features", lambda v: v[:0], "out of range"),
        ("serving_default", "features", lambda v: v[:, 1:], "not compatible"),
        ("serving_default", "source", lambda v: v[:, None], "not compatible"),
        ("seeds", "seeds", lambda _: ints(60), "seeds is out of range"),
        ("sparse", "feature_ids", lambda v: v + 1, "feature id is out of range"),
        ("sparse", "feature_counts", lambda v: v + 1, "must add up"),
        ("sparse", "feature_values", lambda v: v[1:], "must add up"),
        ("sparse", "feature_values", lambda v: v * np.inf, "not finite"),
        ("serving_default", "features", lambda v: np.where(v == v.max(), np.nan, v), "not finite"),
        ("seeds", "weight", lambda v: v * np.nan, "weight is not finite"),
    ],
)
def test_a_malformed_request_gets_an_error(exported, signature, name, change, message):
    inputs = request(exported, signature)
    with pytest.raises(Refused, match=message):
        serve(exported[2], signature, {**inputs, name: change(inputs[name])})


def test_no_nodes_give_no_rows(exported):
    empty = {name: value[:0] for name, value in request(exported).items()}
    assert serve(exported[2], "serving_default", empty)["logits"].shape == (0, 3)
    assert not len(serve(exported[2], "examples", {"examples": np.zeros(0, object)})["logits"])


def test_only_large_weights_are_read_from_variables(tmp_path):
    data = node_problem()
    model = tfzoo.create_model("gcn", data, units=160, depth=3)
    model.fit(data.train, verbose=0)
    loaded = tf.saved_model.load(str(tfzoo.export(model, tmp_path)))
    signature = loaded.signatures["serving_default"]
    assert [variable.shape for variable in signature.variables] == [(160, 160)]
    answer = signature(**serving.requests(model)["serving_default"].from_graph(data.graph))
    assert_close(answer["logits"], model.predict(data.graph))


def test_edges_may_come_in_any_order(exported):
    data, model, folder = exported
    inputs = request(exported)
    order = np.random.default_rng(0).permutation(len(inputs["source"]))
    inputs.update({name: inputs[name][order] for name in ("source", "target", "weight")})
    answer, logits = serve(folder, "serving_default", inputs), model.predict(data.graph)
    assert_close(answer["logits"], logits)
    assert list(answer["classes"]) == list(np.array([b"ant", b"bee", b"cat"])[logits.argmax(1)])


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("edges/edges.#source", 60, "source of edges is out of range"),
        ("edges/_readout/seed.#source", 61, "out of range"),
        ("edges/edges.#size", 5, "does not match"),
        ("nodes/nodes.#size", 2**31 - 1, "size"),
    ],
)
def test_one_example_cannot_reach_into_the_next(exported, key, value, message):
    good = examples.serialize(seed_row(exported[0]))
    bad = tf.train.Example.FromString(good)
    bad.features.feature[key].int64_list.value[0] = value
    batch = np.array([bad.SerializeToString(), good], object)
    with pytest.raises(Refused, match=message):
        serve(exported[2], "examples", {"examples": batch})


def test_versions_count_up_and_a_failed_export_leaves_none(exported, tmp_path, monkeypatch):
    model = exported[1]
    (tmp_path / "9").mkdir()
    assert tfzoo.export(model, tmp_path).name == "10"
    monkeypatch.setattr("tfzoo.serving.wire.warmup_record", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tfzoo.export(model, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"9", "10"}

    manifest = tmp_path / "10" / "assets.extra" / "tfzoo.json"
    manifest.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(tfzoo.InputError, match="format version 99"):
        tfzoo.load_model(tmp_path)


def test_a_mixed_precision_model_exports_in_float32(tmp_path):
    data = node_problem()
    with tfzoo.tasks.precision("mixed_float16"):
        model = tfzoo.create_model("gat", data, units=8, norm="batch")
    model.fit(data.train, epochs=2, verbose=0)
    inputs = serving.requests(model)["serving_default"].from_graph(data.graph)
    answer = serve(tfzoo.export(model, tmp_path), "serving_default", inputs)
    assert_close(answer["logits"], model.predict(data.graph), 0.03)


def test_what_cannot_be_loaded_or_exported_is_named(tmp_path):
    with pytest.raises(tfzoo.InputError, match="holds no model"):
        tfzoo.load_model(tmp_path)
    with pytest.raises(tfzoo.InputError, match="create_model"):
        tfzoo.export(tf.keras.Sequential(), tmp_path)


def test_nan_is_missing_in_a_column_but_not_in_a_weight(tmp_path):
    data = tfzoo.from_tables(*member_tables(), "kind", verbose=False)
    model = tfzoo.create_model("gcn", data, units=8)
    folder = tfzoo.export(model, tmp_path)
    inputs = serving.requests(model)["serving_default"].from_graph(data.graph)
    assert np.isnan(inputs["height"]).any()
    assert_close(serve(folder, "serving_default", inputs)["logits"], model.predict(data.graph))
    for name, factor in (("height", np.inf), ("weight", np.nan)):
        with pytest.raises(Refused, match="finite"):
            serve(folder, "serving_default", {**inputs, name: inputs[name] * factor})
    record = tf.train.Example.FromString(examples.serialize(seed_row(data)))
    record.features.feature["edges/edges.weight"].float_list.value[0] = np.nan
    with pytest.raises(Refused, match="weight is not finite"):
        serve(folder, "examples", {"examples": np.array([record.SerializeToString()], object)})


def test_short_sequences_are_not_padded_to_a_long_one():
    model = tfzoo.load_model(ROOT / "saved_models/st_gcn_msr_action3d/1")
    rng = np.random.default_rng(0)
    graph = tfzoo.graphs.sequences_graph([rng.normal(size=(n, 20, 3)) for n in (3, 40, 1, 4, 30)])
    passes = []

    def recorded(part, training):
        passes.append(part.node_sets["frames"].sizes.numpy().tolist())
        return model(part)

    assert_close(model.head.infer(recorded, graph), model(graph), 1e-4)
    assert passes == [[40, 30], [4, 3], [1]]


@pytest.mark.parametrize(
    "name",
    [
        "saved_model.pb",
        "variables/variables.index",
        "variables/variables.data-00000-of-00001",
        "assets.extra/tfzoo.json",
        "assets.extra/graph_schema.pbtxt",
        "assets.extra/tf_serving_warmup_requests",
    ],
)
@pytest.mark.parametrize("is_old", [False, True])
def test_a_damaged_file_is_named(exported, name, is_old, tmp_path):
    whole = ROOT / "saved_models/gcn_karate/1" if is_old else exported[2]
    folder = shutil.copytree(whole, tmp_path / "1")
    serving.check_export(folder)
    content = (folder / name).read_bytes()
    for damaged in [content[:-9], *[b""] * ("warmup" not in name)]:
        (folder / name).write_bytes(damaged)
        with pytest.raises(tfzoo.InputError, match=f"^{folder / name} is damaged[^\\n]*$"):
            serving.LocalPredictor(folder)


_WITH_ONEDNN = """
import sys
import tfzoo
from tests.problems.heterogeneous import facts
from tests.serving.shops import shop_tables
from tests.test_every_model import check_empty_requests
from tfzoo.data.problems.completion import triple_data

nodes, edges = shop_tables()
model = tfzoo.create_model("rgcn", tfzoo.from_tables(nodes, edges, "churn", verbose=False))
tfzoo.predict(tfzoo.export(model, sys.argv[1]), nodes=nodes, edges=edges)
data = triple_data([facts()])
model = tfzoo.create_model("rgcn", data)
check_empty_requests(tfzoo.export(model, sys.argv[1]), model, data.graph)
"""


def test_onednn_rewrites_rgcn_and_survives_empty_requests(tmp_path):
    settings = os.environ | {"TF_ENABLE_ONEDNN_OPTS": "1", "TF_CPP_MIN_LOG_LEVEL": "0"}
    result = python("-c", _WITH_ONEDNN, tmp_path, cwd=ROOT, env=settings)
    assert result.returncode == 0, result.stderr[-2000:]
    assert not re.search("remapper|tfg_optimizer|optimization failure", result.stderr)
