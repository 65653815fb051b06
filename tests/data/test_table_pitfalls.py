"""Tables that are easy to misread give the right data, or a message with the way out."""

import dataclasses
import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import tensorflow as tf

import tfzoo
from tests.data.test_tables import asked, load, states
from tests.problems.tables import member_tables, shape_tables
from tests.support import assert_close
from tfzoo import InputError, graphs, ops
from tfzoo.data.formats.tables import files, kinds
from tfzoo.data.formats.tables.predicting import read_like
from tfzoo.data.formats.tables.reading import read_table
from tfzoo.data.problems.pairs import edge_pairs
from tfzoo.graphs.transforms.columns import ENCODERS

NODES, EDGES = member_tables()
RING = [(k, (k + step) % 30) for k in range(30) for step in (1, 7)]


def links(edges, nodes=None, **options):
    return tfzoo.from_tables(nodes, edges, verbose=False, **options)


def named_links(data):
    return {frozenset(data.ids[pair]) for pair in edge_pairs(data.whole_graph, "edges")}


def keys(data):
    return {name: list(own["keys"].values()) for name, own in data.spec.details["tables"].items()}


def roles(data):
    return data.spec.details["tables"]["nodes"]["roles"]


def shop():
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"customer_id": range(1, 61), "churn": np.arange(60) % 2})
    orders = pd.DataFrame({"order_id": range(1, 51), "customer_id": rng.integers(1, 61, 50)})
    return customers, orders.assign(product_id=rng.integers(1, 40, 50))


def test_a_kind_of_column_from_outside_reaches_the_export(tmp_path):
    class Angle(tfzoo.data.ColumnKind):
        encoding = "angle"

        def guess(self, column):
            return len(column.text) > 0 and column.text.str.endswith("°").all()

        def raw_values(self, table, column):
            return tf.constant(table.text(column).str[:-1].astype(float))

        def fit(self, values):
            return {"width": 2}

        def encode(self, values, fitted):
            radians = tf.cast(values, tf.float32) * np.pi / 180
            return tf.stack([tf.cos(radians), tf.sin(radians)], axis=1)

    tfzoo.data.column_kind("angle", Angle())
    try:
        nodes = NODES[["id", "kind"]].assign(wind=["0°", "90°", "180°"] * 20)
        data = load(nodes)
        assert_close(states(data)[:3], [[1, 0], [0, 1], [-1, 0]])
        model = tfzoo.create_model("sage", data, units=4)
        tfzoo.export(model, tmp_path)
        predicted = tfzoo.predict(tmp_path, nodes=nodes, edges=EDGES).filter(like="probability_")
        assert_close(predicted, tf.nn.softmax(model(data.graph)), 1e-5)
    finally:
        del kinds.COLUMN_KINDS["angle"], ENCODERS["angle"]


def test_ends_go_by_name_or_by_ids_or_are_asked_for():
    customers, orders = shop()
    buys = "customer:buys:product"
    assert keys(links({buys: orders.iloc[:, ::-1]}))[buys] == ["customer_id", "product_id"]
    gremlin = orders.set_axis(["~id", "~from", "~to"], axis=1)
    assert keys(links(gremlin))["nodes:edges:nodes"] == ["~from", "~to"]
    by_ids = EDGES.set_axis(["a", "b", "w"], axis=1).assign(n=range(len(EDGES))).iloc[:, ::-1]
    assert keys(load(edges=by_ids))["nodes:edges:nodes"] == ["b", "a"]
    plain = pd.DataFrame(RING, columns=["user_id", "item_id"])
    assert "taken for one kind of node" in str(links({"nodes:edges:nodes": plain}))
    assert keys(links(plain.assign(source="web")))["user:edges:item"] == list(plain)
    for table in (orders, orders.set_axis(["n", "a", "b"], axis=1)):
        with pytest.raises(InputError, match="--source and --target"):
            links(table)
    tables = {"customer": customers, "order": orders}
    edges = {"order:by:customer": orders, "order:of:thing": orders.assign(c=1).iloc[:, [0, 3, 2]]}
    for choice in ({"order:of:thing": "product_id"}, "of=product_id"):
        found = keys(load(tables, edges, "churn", target=choice))
        assert found["order:by:customer"] == ["order_id", "customer_id"]
        assert found["order:of:thing"] == ["order_id", "product_id"]
    with pytest.raises(InputError, match="Unknown table for target 'off'"):
        load(tables, edges, "churn", target="off=product_id")


@pytest.mark.parametrize(
    ("name", "top", "line"),
    [
        ("e.txt", "", "{} {} {}"),
        ("out.ring", "% sym positive\n% 60 30 30\n", "{} {} 5"),
        ("e.txt", "# Nodes: 30\n", "{} {} 5"),
        ("e.edgelist", "", "{} {} {{'weight': 2, 'kind': 'a b'}}"),
        ("e.txt", "", "{}.0 {}.000000000000000000e+00"),
        ("e.csv", "source,target\n3,\\N\n,4\n", "{},{}.0"),
    ],
)
def test_edge_lists_as_programs_write_them(name, top, line, tmp_path):
    lines = [line.format(a, b, b) if "e+" not in line else f"{a:.1f} {b:.18e}" for a, b in RING]
    (tmp_path / name).write_text(top + "\n".join(lines))
    data = links(tmp_path / name)
    assert len(data.ids) == 30
    assert named_links(data) == {frozenset(map(str, pair)) for pair in RING}


def test_a_first_line_is_never_lost(tmp_path):
    path = tmp_path / "e.txt"
    rows = "".join(f"p{a} p{b}\n" for a, b in RING)
    path.write_text("p99 p3\n" + rows)
    assert len(named_links(links(path))) == 61
    path.write_text("home p3\n" + rows)
    with pytest.raises(InputError, match="an edge or a header"):
        links(path)
    (tmp_path / "n.txt").write_text("".join(f"p{k}\t{k / 7}\tx{k % 2}\n" for k in range(30)))
    path.write_text(rows)
    with pytest.raises(InputError, match="put a header"):
        links(path, tmp_path / "n.txt")


def test_matrices(tmp_path):
    matrix = nx.to_scipy_sparse_array(nx.Graph(RING), range(30))
    scipy.io.mmwrite(tmp_path / "m.mtx", matrix)
    assert named_links(links(tmp_path / "m.mtx")) == {
        frozenset((str(a + 1), str(b + 1))) for a, b in RING
    }
    for options in ({}, {"index": False}, {"index": False, "header": False}):
        pd.DataFrame(matrix.toarray()).to_csv(tmp_path / "m.csv", **options)
        with pytest.raises(InputError, match="adjacency matrix"):
            links(tmp_path / "m.csv")


def test_spreadsheets_and_spark_folders_give_what_dataframes_give(tmp_path):
    NODES.to_excel(tmp_path / "n.xlsx", index=False, startrow=2)
    assert_close(states(load(tmp_path / "n.xlsx")), states(load()))
    x = np.random.default_rng(0).normal(size=(60, 2))
    sparse = [{"type": 0, "size": 3, "indices": [0, 2], "values": list(row)} for row in x]
    structs = NODES[["id", "kind"]].assign(v=sparse, place=[{"x": row[0]} for row in x])
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    for number in range(2):
        structs[30 * number :][:30].to_parquet(tmp_path / "parts" / f"part-{number}.parquet")
    flat = NODES[["id", "kind"]].assign(v=list(np.insert(x, 1, 0, axis=1)), x=x[:, 0])
    assert_close(states(load(tmp_path / "parts")), states(load(flat)))
    assert roles(load(tmp_path / "parts", ignore="place")) == {"v": "vector"}


def test_a_lone_quotation_mark_takes_no_rows_in(tmp_path):
    rows = [[f"e{k}", "r", f"e{k + 1}"] for k in range(20)]
    for row in (2, 11):
        rows[row][2] = '"big'
        (tmp_path / "t.tsv").write_text("\n".join(map("\t".join, rows)))
        assert read_table(tmp_path / "t.tsv", header=False).frame.to_numpy().tolist() == rows
    (tmp_path / "t.csv").write_text("\n".join(map(",".join, rows)))
    with pytest.raises(InputError, match="lone quotation mark in row 3"):
        read_table(tmp_path / "t.csv")


def test_long_tables_are_refused_before_they_are_parsed(tmp_path, monkeypatch):
    EDGES.to_parquet(tmp_path / "e.parquet")
    (tmp_path / "e.csv.gz").write_bytes(gzip.compress(EDGES.to_csv().encode()))
    monkeypatch.delattr(pd, "read_csv")
    monkeypatch.delattr(pd, "read_parquet")
    for name in ("e.parquet", "e.csv.gz"):
        with pytest.raises(InputError, match="limit of 10 rows"):
            files.read_file(tmp_path / name, True, 10)


@pytest.mark.parametrize("ids", [np.arange(1, 31) * 2.0**53, [f"1.{k:05}E+11" for k in range(30)]])
def test_ids_that_lost_digits_are_refused(ids):
    with pytest.raises(InputError, match="has lost digits"):
        links(pd.DataFrame(np.asarray(ids)[np.array(RING)], columns=["source", "target"]))


def test_an_unnamed_index_may_hold_the_ids():
    nodes = NODES.drop(columns="account_id").set_index("id").rename_axis(None)
    data = load(nodes)
    assert list(data.ids) == list(NODES["id"])
    assert list(asked(data, nodes, EDGES).iloc[:, 0]) == list(NODES["id"])


def later_states(data, nodes, **options):
    graph = graphs.preprocess(
        read_like(data.spec, nodes, EDGES, **options)[1], data.spec.transforms
    )
    return ops.to_dense(graphs.states(graph.node_sets["nodes"])).numpy()


def test_a_value_is_the_same_in_any_spelling_and_a_lost_column_stops_prediction():
    k = np.arange(60)
    nodes = NODES[["id", "kind"]].assign(shop_id=k % 4, vip=k % 7 == 0, pets=k % 2, town="ab")
    nodes = nodes.assign(town=np.resize(["Oslo", "Lima", ""], 60), pay=np.where(k % 2, k, np.nan))
    data = load(nodes)
    respelled = nodes.assign(
        shop_id=[f"{n}.0" for n in k % 4],
        vip=nodes["vip"] * 1,
        pets=np.where(k % 2, "TRUE", "false"),
        town=nodes["town"].replace("", "\\N"),
        pay=np.where(k % 2, k.astype(str), "\\N"),
    )
    assert_close(later_states(data, respelled), later_states(data, nodes))
    assert roles(load(respelled))["pay"] == "number"
    old = load(nodes, format_version=1)
    assert not later_states(old, respelled)[:, -9:-5].any()
    for change in ({"shop_id": [f"s{n}" for n in k % 4]}, {"pay": np.nan}):
        with pytest.raises(InputError, match=f"'{next(iter(change))}'.*--allow_unknown"):
            later_states(data, nodes.assign(**change))
        assert len(later_states(data, nodes.assign(**change), allow_unknown=True)) == 60


def test_vectors_in_cells():
    x = np.random.default_rng(0).integers(2, size=(60, 3))
    bare = NODES[["id", "kind"]]
    for cells in (x.tolist(), [str(row) for row in x], [str(row) for row in x.tolist()]):
        assert_close(states(load(bare.assign(v=cells))), x)
    cells = [", ".join(map(str, row)) for row in x + 0.5]
    assert_close(states(load(bare.assign(v=cells))), states(load(bare.assign(v=list(x + 0.5)))))


def test_copies_of_the_label_are_left_out_and_what_decides_it_is_named():
    kind = NODES["kind"].mask(NODES["kind"] == "")
    codes = kind.astype("category").cat.codes
    nodes = NODES.assign(a=(kind + " long").fillna("NA"), b=codes, kind_no=codes % 3)
    assert roles(load(nodes)) == roles(load())
    labelled = NODES.assign(kind=kind.fillna("ant"), status=codes.clip(0).map("xyz".__getitem__))
    assert "status alone decides the label" in str(load(labelled.assign(kind=codes.clip(0))))
    assert "alone decides" not in str(load(NODES.drop(columns="About me")))
    logged = NODES.assign(log_followers=np.log(NODES["followers"]))
    assert "log_followers" not in roles(load(logged, label="followers"))


def test_labels_that_can_be_read_two_ways():
    k = np.arange(60)
    marked = NODES.assign(kind=k % 4 - 1)
    with pytest.raises(InputError, match="--unlabelled=-1"):
        load(marked)
    assert load(marked, kind="class").spec.target.names == ("-1", "0", "1", "2")
    data = load(marked, unlabelled=-1)
    assert list(data.labels) == list(k % 4 - 1)
    assert len(asked(data, marked, EDGES, only_unlabelled=True)) == 15
    with pytest.raises(InputError, match="'>10' is not a number"):
        load(NODES.assign(kind=np.where(k % 3, (k / 7).astype(str), ">10")))
    few = NODES.assign(label=np.where(k < 30, k, np.nan))
    assert load(few, label="label").spec.target.kind == "values"


def test_masks_are_the_split():
    part = np.arange(60) % 3
    nodes = NODES.assign(train_mask=part == 0, val_mask=(part == 1) * 1, test_mask=part == 2)
    data = load(nodes)
    assert roles(data) == roles(load())
    assert list(data.split.numbers(60)) == list(np.where(NODES["kind"] == "", -1, part))
    assert set(load(NODES.assign(is_test=part == 2)).split.test % 3) == {2}
    with pytest.raises(InputError, match="another mask"):
        load(nodes.assign(test_mask=True))


@pytest.mark.parametrize("directed", [False, True])
def test_a_link_task_obeys_the_split(directed):
    edges = pd.DataFrame([*RING, RING[0], RING[1][::-1]], columns=["source", "target"])
    edges["part"] = ["train"] * 40 + ["validation"] * 10 + ["test"] * 12
    data = links(edges, directed=directed, link={"negatives": 2})
    assert data.ids[edge_pairs(data.graph, "edges")].astype(int).tolist() == [*map(list, RING[:40])]
    assert "62 edges; links in train / validation / test: 40 / 10 / 10" in str(data)
    tested = data.split.test[data.labels[data.split.test, 0] == 1]
    assert {*map(tuple, data.ids[data.pairs[tested]].astype(int))} == {*RING[50:]}
    data = links(edges.replace("validation", "train"))
    assert "test: 48 / 2 / 10" in str(data)


def parts_by_key(data):
    return dict(zip(data.row_keys(), data.split.numbers(len(data.labels)), strict=True))


@pytest.mark.parametrize("label", ["kind", "stars", None, "shape"])
def test_a_rows_part_does_not_depend_on_the_order_of_the_files(label):
    edges = pd.concat([EDGES, EDGES[:9]]).assign(stars=np.linspace(0, 5, len(EDGES) + 9))
    tables = shape_tables() if label == "shape" else (NODES, edges)
    first = parts_by_key(load(*tables, label))
    assert first == parts_by_key(load(*(t.sample(frac=1, random_state=1) for t in tables), label))
    assert first != parts_by_key(load(*tables, label, seed=1))


def test_link_data_takes_another_split():
    data = links(EDGES)
    held = data.split.train[:20]
    split = tfzoo.data.Split(data.split.train[20:], data.split.validation, held)
    carried = edge_pairs(data.with_split(split).graph, "edges")
    assert {*map(tuple, carried)} == {*map(tuple, data.pairs[split.train])}


def test_link_data_draws_the_same_negatives_after_the_same_seed():
    data = links(EDGES)
    drawn = []
    for _ in range(2):
        tf.keras.utils.set_random_seed(0)
        drawn.append([graphs.readout_nodes(step[0], "target").numpy() for step in data.train])
    assert_close(*drawn)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None, "kind": "class"}, "kind needs a label"),
        ({"label": None, "split": "nothing"}, "Unknown column 'nothing'"),
        ({"label": None, "task": "unsupervised", "split": "city"}, "split needs a label"),
        ({"graph_table": NODES[["id"]]}, "graph_table is for a graph task"),
        ({"weight": "weight", "ignore": "weight"}, "the weight 'weight' is also left out"),
        ({"roles": {"kind": "text"}}, "roles names 'kind'"),
        ({"edge_features": True}, "no column of the edges"),
        ({"unlabelled": "none"}, "no label is that"),
        ({"nodes": NODES.assign(part=["train", "val"] * 30), "seed": 1}, "seed draws the split"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        load(**options)


def test_a_column_of_sample_weights_is_no_feature():
    data = load(sample_weight="followers")
    assert "followers" not in roles(data)
    assert_close(data.sample_weight, NODES["followers"])


def test_a_time_split_of_both_directions_names_the_way_out():
    both = pd.concat(
        [EDGES.assign(part="train"), EDGES.rename(columns={"from": "to", "to": "from"})]
    )
    both = both.fillna("test").assign(stars=np.linspace(0, 5, len(both)))
    with pytest.raises(InputError, match="--directed"):
        load(edges=both, label="stars")
    assert len(load(edges=both, label="stars", directed=True).split.test) == len(EDGES)


@pytest.mark.parametrize("name", ["gcn", "gin", "rgcn", "hgt"])
def test_a_model_that_reads_no_edge_features_refuses_them(name):
    data = load(edges=EDGES.assign(amount=np.linspace(0, 1, len(EDGES))), edge_features=True)
    with pytest.raises(InputError, match=r"does not read the edges.*gine"):
        tfzoo.create_model(name, data)


def reviews():
    words = np.random.default_rng(0).integers(300, size=(len(EDGES), 5))
    text = [" ".join(f"w{word}" for word in row) for row in words]
    return EDGES.assign(review=text, stars=np.linspace(0, 5, len(EDGES)))


@pytest.mark.parametrize(("name", "label"), [("sage", "stars"), ("gine", "kind")])
def test_text_on_edges_stays_sparse_and_gives_what_dense_states_give(name, label, tmp_path):
    options = {"edges": reviews(), "label": label, "edge_features": True}
    data = load(**options)
    assert isinstance(graphs.states(data.preprocessed.edge_sets["edges"]), tf.SparseTensor)
    model = tfzoo.create_model(name, data, units=4)
    model.fit(data.train, epochs=1, verbose=0)
    steps = [
        step | {"sparse_edges": False} if "edge_set" in step and "encoders" in step else step
        for step in data.spec.transforms
    ]
    dense = tfzoo.create_model(
        name, dataclasses.replace(data.spec, transforms=tuple(steps)), units=4
    )
    dense.set_weights(model.get_weights())
    expected = dense(data.graph)
    assert_close(model(data.graph), expected, 1e-4)
    tfzoo.export(model, tmp_path)
    predicted = tfzoo.predict(tmp_path, nodes=NODES, edges=reviews()).iloc[:, -1]
    assert_close(
        predicted, (expected if label == "stars" else tf.nn.softmax(expected))[:, -1], 1e-4
    )
