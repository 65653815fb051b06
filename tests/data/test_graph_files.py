"""networkx graphs and their files, triples in a DataFrame, and typed features."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import tfzoo
from tests.layers.cases import states
from tests.support import assert_close, launch

WRITERS = {"graphml": nx.write_graphml, "gml": nx.write_gml, "gexf": nx.write_gexf}


def ring(count=30):
    network = nx.cycle_graph([f"n{number}" for number in range(count)])
    for number, (_, own) in enumerate(network.nodes(data=True)):
        own.update(size=number % 7 / 2, kind="ab"[number % 7 > 2])
    return network


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_gives_the_data_of_its_graph(suffix, tmp_path):
    path = tmp_path / f"ring.{suffix}"
    WRITERS[suffix](ring(), path)
    data = tfzoo.load_dataset("graph", path=path, label="kind")
    expected = tfzoo.from_networkx(ring(), "kind", verbose=False)
    assert list(data.ids) == list(ring())
    assert data.fingerprint() == expected.fingerprint()
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(tfzoo.InputError, match="Cannot read"):
        tfzoo.load_dataset("graph", path=path, label="kind")


def test_the_launchers_train_and_predict_on_a_graph_file(tmp_path):
    nx.write_graphml(ring(), tmp_path / "old.graphml")
    nx.write_gexf(ring(21), tmp_path / "new.gexf")
    run = tmp_path / "run"
    quick = "--config.train.epochs=40", "--config.train.baseline=False"
    launch("train", f"--graph={tmp_path}/old.graphml", "--label=kind", f"--workdir={run}", *quick)
    launch("predict", f"--model={run}", f"--graph={tmp_path}/new.gexf", f"--output={run}.csv")
    found = pd.read_csv(f"{run}.csv")
    assert list(found["id"]) == list(ring(21))
    assert (found["prediction"] == [kind for _, kind in ring(21).nodes("kind")]).mean() > 0.8


def test_integer_vectors_are_features_and_dicts_are_named():
    network = ring()
    for number, (_, own) in enumerate(network.nodes(data=True)):
        del own["size"]
        own.update(x=[int(number % 3 == k) for k in range(3)], viz={"size": 1})
    data = tfzoo.from_networkx(network, "kind", verbose=False)
    assert_close(states(data.preprocessed)[:, :3], np.eye(3)[np.arange(30) % 3])
    assert data.notes[-1] == "Attributes that are dicts are left out: viz."


def test_node_labels_of_a_list_are_split_and_batched_by_graph():
    data = tfzoo.from_networkx([ring(8)] * 10, "kind", batch_size=3, verbose=False)
    assert [len(set(rows // 8)) for rows in vars(data.split).values()] == [6, 2, 2]
    assert [len(labels) for _, labels, _ in data.train] == [24, 24]


def test_triples_in_another_order_are_read_by_name_or_asked_about():
    rows = [(f"e{n}", f"e{(n + k) % 12}", f"r{k}") for n in range(12) for k in (1, 2)]
    for names in (["drug", "gene", "effect"], ["a", "object", "b"]):
        with pytest.raises(tfzoo.InputError, match="--columns=head,tail,relation"):
            tfzoo.from_triples(pd.DataFrame(rows, columns=names))
    data = tfzoo.from_triples(pd.DataFrame(rows, columns=["source", "target", "effect"]))
    assert data.spec.details["relations"] == {"edges": ["r1", "r2"]}


def test_typed_features_are_encoded_or_named_and_a_stored_label_is_left_out():
    labels = np.arange(24) % 2
    users = {
        "age": np.linspace(0, 1, 24),
        "country": np.arange(24) % 4,
        "plan": np.array(list("abc") * 8),
        "label": labels,
        "train_mask": labels > 0,
    }
    buys = ("user", range(24), "item", labels, {"shop": labels})
    graph = tfzoo.graphs.heterogeneous_graph({"user": users, "item": 2}, {"buys": buys})
    data = tfzoo.data.heterogeneous_data(graph, labels, "user")
    assert states(data.preprocessed, "user").shape == (24, 1 + 4 + 3)
    assert data.notes[1:] == ("user: left out label, train_mask", "buys: left out shop")
    assert set(data.spec.schema.node_sets["user"].features) == {"age", "country", "plan"}
    assert tfzoo.create_model("rgcn", data, units=4).predict(data.graph).shape == (24, 2)
