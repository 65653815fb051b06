import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import tensorflow as tf

import tfzoo
from tests.layers.cases import random_case
from tests.problems.nodes import communities
from tests.problems.tables import member_tables, shape_tables
from tests.support import assert_close
from tfzoo import InputError, graphs, ops
from tfzoo.data.formats.tables.predicting import predict_tables


def load(nodes=None, edges=None, label="kind", **options):
    usual = member_tables()
    given = (usual[0] if nodes is None else nodes, usual[1] if edges is None else edges)
    return tfzoo.from_tables(*given, label, verbose=False, **options)


def states(data):
    """What the nodes' own columns give, without the summaries of their edges."""
    steps = [step for step in data.spec.transforms if step["name"] != "edge_summary"]
    graph = graphs.apply_steps(data.graph, steps)
    return ops.to_dense(graphs.states(graph.node_sets["nodes"])).numpy()


def pairs(graph, name="edges"):
    links = graph.edge_sets[name].adjacency
    return sorted(zip(links.source.numpy().tolist(), links.target.numpy().tolist(), strict=True))


def test_each_column_gets_its_role_and_is_reported():
    data = load()
    assert data.spec.details["tables"]["nodes"]["roles"] == {
        "height": "number",
        "followers": "number",
        "city": "category",
        "About me": "text",
        "joined": "date",
    }
    assert "left out (looks like an id): account_id" in str(data)
    assert "9 rows have no label" in str(data)
    assert data.ids[7] == "007"
    assert data.spec.target.names == ("=cat", "ant", "bee")
    assert (data.labels[np.concatenate(list(vars(data.split).values()))] >= 0).all()
    # The heavy tail is squashed: without that, most rows would lie within a hair of each other.
    assert np.subtract(*np.quantile(states(data)[:, 1], [0.75, 0.25])) > 1


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.parquet"])
def test_files_give_what_dataframes_give(name, tmp_path):
    paths = [tmp_path / f"{kind}_{name}" for kind in ("nodes", "edges")]
    for frame, path in zip(member_tables(), paths, strict=True):
        separator = "\t" if "tsv" in name else ","
        frame.to_parquet(path) if "parquet" in name else frame.to_csv(path, sep=separator)
    read, given = load(*paths), load()
    assert_close(states(read), states(given))
    assert pairs(read.preprocessed) == pairs(given.preprocessed)
    assert list(read.labels) == list(given.labels)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y 00:00"])
def test_dates_in_other_spellings(form):
    nodes, _ = member_tables()
    dates = pd.to_datetime(nodes["joined"])
    assert_close(states(load(nodes.assign(joined=dates.dt.strftime(form)))), states(load()))


def test_what_could_be_read_two_ways_is_refused_and_float_ids_are_not():
    nodes, edges = member_tables()
    with pytest.raises(InputError, match="day or the month"):
        load(nodes.assign(joined=np.resize(["01/02/2024", "03/04/2024"], 60)))
    floats = edges.astype(float).astype(str)
    assert pairs(load(nodes.assign(id=range(60)), floats).graph) == pairs(load().graph)


def test_no_label_reaches_the_encoders():
    nodes, _ = member_tables()
    shuffled = nodes.assign(kind=nodes["kind"].sample(frac=1, random_state=0).to_numpy())
    assert load().spec.transforms == load(shuffled).spec.transforms
    assert "repeats the label): code" in str(load(nodes.assign(code=nodes["kind"].str[1:])))


def test_a_copy_of_a_graphs_label_on_its_nodes_is_left_out():
    nodes, edges = shape_tables()
    nodes = nodes.assign(shape_number=(nodes["shape"] == "ring") + 1, size=nodes["id"] % 3)
    assert load(nodes, edges, "shape").spec.details["tables"]["nodes"]["roles"] == {
        "size": "number"
    }


def test_the_id_column_is_the_one_that_edges_name():
    nodes = member_tables()[0].rename(columns={"id": "handle"}).iloc[:, ::-1]
    assert list(load(nodes.assign(id=range(100, 160))).ids) == list(nodes["handle"])


def test_a_weight_that_is_the_label_is_no_weight():
    data = load(label="weight")
    assert data.spec.task == "edge"
    assert "weight" not in data.graph.edge_sets["edges"].features


def test_an_edge_list_may_lack_a_header_and_a_node_table(tmp_path):
    _, edges = member_tables()
    edges.to_csv(tmp_path / "edges.txt", sep=" ", header=False, index=False)
    assert pairs(load(edges=tmp_path / "edges.txt").graph) == pairs(load().graph)
    data = tfzoo.from_tables(None, tmp_path / "edges.txt", verbose=False)
    assert (data.spec.task, len(data.ids)) == ("link", 60)


def test_undirected_equals_the_symmetric_matrix():
    parts = [random_case(seed).replace(edge=None) for seed in range(3)]
    graph = graphs.undirected(graphs.merge([part.graph() for part in parts]))
    for number, part in enumerate(parts):
        edges = graphs.GraphCollection(graph).take(tf.constant([number])).edge_sets["edges"]
        found = part.replace(
            source=edges.adjacency.source,
            target=edges.adjacency.target,
            weight=edges["weight"].numpy(),
        )
        assert_close(found.matrix(), np.maximum(part.matrix(), part.matrix().T))
        assert found.matrix(weighted=False).max() == 1
    assert len(pairs(load(directed=True).preprocessed)) * 2 == len(pairs(load().preprocessed))


def test_a_split_column_is_followed_and_is_no_feature():
    nodes, _ = member_tables()
    data = load(nodes.assign(part=["Train"] * 45 + ["test"] * 15))
    assert "part" not in data.spec.details["tables"]["nodes"]["roles"]
    assert data.split.test.min() >= 45 > max(data.split.train.max(), data.split.validation.max())
    data = load(nodes.assign(permit=["valid", "none"] * 30))
    assert data.spec.details["tables"]["nodes"]["roles"]["permit"] == "category"


@pytest.mark.parametrize(
    ("values", "kind", "names"),
    [
        (["1.0", "2", "10", ""], "class", ("1", "2", "10")),
        (["Yes", "no", "yes ", "yes", "NA"], "class", ("no", "yes")),
        (["EU", "NA", ""], "class", ("EU", "NA")),
        (["+", "-", "?"], "class", ("+", "-")),
        (["caf\u00e9", "cafe\u0301", "caf\u00e9", "tea"], "class", ("caf\u00e9", "tea")),
        (["0.5", "2", "N/A"], "values", ("kind",)),
        (["1200", "35", "870"], "values", ("kind",)),
    ],
)
def test_kinds_of_label(values, kind, names):
    target = load(member_tables()[0].assign(kind=np.resize(values, 60))).spec.target
    assert (target.kind, target.names) == (kind, names)


def changed(table, row, column, value):
    frame = member_tables()[table].astype(object)
    frame.loc[row, column] = value
    return {("nodes", "edges")[table]: frame}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            changed(1, 2, "to", "7"),
            r"edges.csv, column 'to', row 4: '7' is not an id of .*nodes.csv",
        ),
        (changed(0, 5, "id", "001"), r"nodes.csv, column 'id', row 7: '001' is repeated; row 3"),
        (changed(0, 0, "height", "inf"), r"nodes.csv, column 'height', row 2: 'inf' is infinite"),
        (changed(0, 0, "height", "tall"), r"column 'height', row 2: 'tall' is not a number"),
        (changed(1, 0, "weight", -1), r"column 'weight', row 2: '-1' is negative"),
        (changed(0, slice(None), "kind", "ant"), r"column 'kind', row 2: 'ant' is the only class"),
        (
            {"nodes": member_tables()[0][:20].assign(kind=[*np.arange(19) / 8, "#DIV/0!"])},
            "column 'kind', row 21: '#DIV/0!' is not a number",
        ),
        ({"label": "knid"}, r"nodes.csv: Unknown column 'knid'. Did you mean 'kind'"),
        ({"weight": "strength"}, r"edges.csv: Unknown column 'strength'"),
        ({"ignore": ["citty"]}, "Did you mean 'city'"),
        ({"split": "city"}, "is none of train, validation, test"),
    ],
)
def test_bad_input_names_the_file_column_and_row(change, message, tmp_path):
    options = dict(change)
    for name, frame in zip(("nodes", "edges"), member_tables(), strict=True):
        options.pop(name, frame).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "nodes.csv", tmp_path / "edges.csv", **options)


def test_sizes_past_the_limit_are_refused(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**34)
    with pytest.raises(InputError, match="larger than the limit"):
        load(tmp_path / "huge.csv")


def test_a_graph_id_column_makes_a_graph_task():
    nodes, edges = shape_tables()
    labels = nodes[["graph_id", "shape"]].drop_duplicates().sort_values("graph_id")
    repeated = load(nodes, edges, "shape")
    apart = load(nodes.drop(columns="shape"), edges, "shape", graph_table=labels)
    for data in (repeated, apart):
        numbers = np.array([int(name[1:]) for name in data.ids])
        assert list(data.labels) == list(numbers % 2)
        assert list(data.graph.node_sets["nodes"].sizes) == list(4 + numbers % 5)
        assert list(data.graph.edge_sets["edges"].sizes) == list(4 + numbers % 5 - numbers % 2)


def test_several_tables_make_a_heterogeneous_graph(tmp_path):
    members, knows = member_tables()
    joins = pd.DataFrame({"member": members["id"], "club": [f"c{k % 3}" for k in range(60)]})
    tables = {
        "nodes": {"member": members},
        "edges": {"member:knows:member": knows, ("member", "joins", "club"): joins},
    }
    data = load(**tables)
    assert set(data.preprocessed.edge_sets) == {"knows", "joins", "joins_reversed"}
    model = tfzoo.create_model("rgcn", data)
    model.fit(data.train, epochs=30, verbose=0)
    tfzoo.export(model, tmp_path)
    predicted = tfzoo.predict(tmp_path, **tables)
    assert (predicted["prediction"] == members["kind"])[data.split.test].mean() > 0.8


def asked(data, nodes, edges, **options):
    """Predictions that are each row's number, or for a pair 100 x its source's + its target's."""

    def answer(graph):
        source, target = (graphs.readout_nodes(graph, end) for end in ("source", "target"))
        rows = np.arange(len(data.ids)) if source is None else 100 * source.numpy() + target.numpy()
        columns = np.tile(rows[:, None], len(data.spec.target.names))
        return {"values": columns, "probabilities": columns}

    return predict_tables(data.spec, answer, edges, nodes=nodes, **options)


def test_pairs_are_those_of_the_table_with_the_label():
    members, knows = member_tables()
    rates = pd.DataFrame({"member": members["id"], "club": [f"c{k % 3}" for k in range(60)]})
    rates["stars"] = np.linspace(0, 5, 60)
    tables = {"member": members}, {"member:knows:member": knows, "member:rates:club": rates}
    table = asked(load(*tables, "stars"), *tables)
    assert table[["member", "club"]].equals(rates[["member", "club"]])
    assert list(table["prediction"]) == [100 * k + k % 3 for k in range(60)]


def test_pairs_whose_ids_repeat_from_graph_to_graph():
    nodes, edges = (table.sort_index() for table in shape_tables(4))
    edges = edges.assign(length=np.linspace(0, 1, len(edges)))
    pairs = pd.DataFrame({"graph_id": ["g0", "g1"], "source": [1, 1], "target": [2, 0]})
    table = asked(load(nodes, edges, "length"), nodes, edges, pairs=pairs)
    assert table.to_numpy().tolist() == [["g0", "1", "2", 102], ["g1", "1", "0", 504]]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"y": ["a", "NA", "none", "?", ""]}, [1, 3, 4]),
        ({"y": ["EU", "NA", "US", "", "EU"]}, [3]),
        ({"y": ["0.5", "", "n/a", "2", "7"], "z": ["", "1.5", "", "2", "3"]}, [2]),
    ],
)
def test_the_unlabelled_rows_are_those_of_training(columns, expected):
    nodes, edges = member_tables()
    nodes = nodes.assign(**{name: cells * 12 for name, cells in columns.items()})
    table = asked(load(nodes, edges, list(columns)), nodes, edges, only_unlabelled=True)
    assert list(table["id"]) == [f"{k:03}" for k in range(60) if k % 5 in expected]


def test_list_and_vector_columns_and_many_numbers():
    nodes, _ = member_tables()
    x = np.random.default_rng(0).integers(2, size=(60, 40))
    wide = nodes[["id", "kind"]].join(pd.DataFrame(x).add_prefix("w"))
    assert_close(states(load(wide)), x)
    assert_close(states(load(nodes[["id", "kind"]].assign(v=list(x.astype(float))))), x)
    tags = states(load(nodes[["id", "kind"]].assign(tags=[list(np.flatnonzero(row)) for row in x])))
    assert list((tags > 0).sum(axis=1)) == list(x.sum(axis=1))


def test_networkx_there_and_back():
    club = nx.karate_club_graph()
    data = tfzoo.from_networkx(club, "club", verbose=False)
    back = tfzoo.to_networkx(data)
    assert {str(n): c for n, c in club.nodes("club")} == dict(back.nodes("label"))
    assert {(str(a), str(b), w) for a, b, w in club.edges.data("weight")} == set(
        back.edges.data("weight")
    )
    rings = [nx.cycle_graph(3 + k % 2) for k in range(12)]
    for ring in rings:
        ring.graph["size"] = str(len(ring))
    assert list(tfzoo.from_networkx(rings, "size", verbose=False).labels) == [0, 1] * 6


def test_from_scipy():
    x, source, target, group = communities()
    matrix = scipy.sparse.coo_array((1.0 + source, (source, target)), shape=(60, 60))
    back = tfzoo.to_networkx(tfzoo.from_scipy(matrix, x, group))
    assert_close(nx.to_numpy_array(back), matrix.toarray())
    assert_close(back.nodes[3]["hidden_state"], x[3])
    with pytest.raises(InputError, match="features"):
        tfzoo.from_scipy(matrix, x[1:])
