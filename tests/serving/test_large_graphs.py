"""Past the size that training samples, results come in parts and equal those of one pass."""

import pandas as pd
import pytest

import tfzoo
from tests.serving.shops import shop_tables, street_tables
from tests.support import assert_close
from tfzoo import serving
from tfzoo.serving import large_graphs


@pytest.mark.parametrize(
    ("tables", "label", "name"),
    [(street_tables, "y", "gatv2"), (street_tables, None, "gcn"), (shop_tables, "churn", "rgcn")],
)
def test_no_pass_takes_the_whole_graph(tables, label, name, tmp_path, monkeypatch):
    nodes, edges = tables()
    data = tfzoo.from_tables(nodes, edges, label, verbose=False)
    predictor = serving.LocalPredictor(tfzoo.export(tfzoo.create_model(name, data), tmp_path))
    whole = tfzoo.predict(predictor, nodes=nodes, edges=edges)

    monkeypatch.setattr("tfzoo.data.sampling.sampled.FULL_BATCH_EDGES", 160)
    monkeypatch.setattr(large_graphs, "MOST_ROWS", 32)
    monkeypatch.setattr(large_graphs, "FEWEST_ROWS", 1)
    sent = []

    def call(signature, tensors):
        sent.append(sum(len(value) for key, value in tensors.items() if key.endswith("source")))
        return serving.LocalPredictor.call(predictor, signature, tensors)

    monkeypatch.setattr(predictor, "call", call)
    assert_close(tfzoo.predict(predictor, nodes=nodes, edges=edges).iloc[:, -1], whole.iloc[:, -1])
    assert len(sent) > 1 and max(sent) <= 80 if name == "rgcn" else not sent


@pytest.mark.parametrize("name", ["gcn", "sage", "gatv2"])
def test_an_explanation_from_a_part_is_that_of_the_whole(name, monkeypatch):
    data = tfzoo.from_tables(*street_tables(), "y", verbose=False)
    model = tfzoo.create_model(name, data, units=8)
    found = [tfzoo.explain(model, data, "n22")]
    monkeypatch.setattr("tfzoo.evaluation.attribution.MANY_EDGES", 0)
    found.append(tfzoo.explain(model, data, "n22"))
    monkeypatch.setattr(model.backbone, "hops", None)
    whole = tfzoo.explain(model, data, "n22")
    for part in found:
        assert_close(part.value, whole.value)
        for table, keys in (("edges", ["source", "target"]), ("features", ["feature"])):
            sums = [getattr(own, table).groupby(keys)["importance"].sum() for own in (part, whole)]
            both = pd.concat(sums, axis=1).fillna(0)
            assert_close(both.iloc[:, 0], both.iloc[:, 1])
