"""An example sees what lies strictly before its time, and nothing else."""

import functools

import hypothesis
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import strategies

import tfzoo
from tests.problems.dated import START, TIMES, label_rows, shop
from tests.support import assert_close
from tfzoo.data.formats.database.predicting import predict_database
from tfzoo.data.formats.tables.predicting import predict_tables
from tfzoo.data.sampling.timelines import Timeline, latest

SEEDS = strategies.integers(0, 10**6)


def ratings(seed, count=300):
    rng = np.random.default_rng(seed)
    ends = {end: rng.integers(0, 25, count) for end in ("source", "target")}
    return pd.DataFrame(
        {
            **ends,
            "time": rng.integers(0, 90, count),
            "amount": rng.normal(size=count),
            "bad": rng.integers(0, 2, count),
        }
    )


def members(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"id": range(25), "time": rng.integers(20, 90, 25), "x": rng.normal(size=25)}
    ).assign(risky=np.arange(25) % 2)


@functools.cache
def predictor(kind):
    """A function from tables to predictions, by a model whose every weight matters."""
    tables = shop()
    quiet = {"verbose": False}
    data = {
        "rows": lambda: tfzoo.from_database(
            tables, label_rows(tables), "churn", time=TIMES, known_after="2d", **quiet
        ),
        "column": lambda: tfzoo.from_database(
            tables, label="late", time=TIMES, known_after="0s", **quiet
        ),
        "edge": lambda: tfzoo.from_tables(
            None, ratings(0), "bad", time="time", known_after=3, **quiet
        ),
        "node": lambda: tfzoo.from_tables(members(0), ratings(0), "risky", time="time", **quiet),
    }[kind]()
    model = tfzoo.create_model("tabular", data, units=8, depth=2)
    rng = np.random.default_rng(0)
    for weight in model.weights:
        weight.assign(rng.normal(0, 0.1, weight.shape))
    call = tf.function(
        lambda graph: tf.nn.softmax(model(graph)),
        input_signature=[data.train.element_spec[0]],
        autograph=False,
    )
    function = predict_tables if kind in ("edge", "node") else predict_database

    def predict(source, **options):
        frame = function(data.spec, lambda g: {"probabilities": call(g).numpy()}, source, **options)
        return frame["probability_1"].to_numpy()

    return predict


def rewritten(frame, is_future, rng, columns):
    """Some future rows are deleted, and the others get other rows' values in these columns."""
    frame = frame.copy()
    for column in columns:
        frame.loc[is_future, column] = frame[column].array.take(
            rng.integers(len(frame), size=is_future.sum())
        )
    return frame[~is_future | (rng.random(len(frame)) < 0.5)]


def other_future(tables, time, rng, spared=None):
    customers, orders, items = (tables[name] for name in ("customers", "orders", "items"))
    is_later = (orders["placed"] >= time) & (orders["order_id"] != spared)
    orders = orders.assign(
        placed=orders["placed"].mask(is_later, orders["placed"] + pd.Timedelta(days=9)),
        shipped=orders["shipped"].mask(orders["shipped"] >= time),
    )
    later_orders = orders["order_id"][orders["placed"] >= time]
    return {
        **tables,
        "customers": rewritten(customers, customers["joined"] >= time, rng, ["plan"]),
        "orders": rewritten(orders, is_later, rng, ["customer_id", "total", "late"]),
        "items": rewritten(
            items, items["order_id"].isin(later_orders), rng, ["product_id", "quantity"]
        ),
    }


@hypothesis.given(SEEDS)
def test_an_entity_sees_no_future_row_or_unripe_label(seed):
    rng = np.random.default_rng(seed)
    tables = shop(seed)
    rows = label_rows(tables, seed)
    time = rows["as_of"][0]
    is_unripe = rows["as_of"] + pd.Timedelta(days=2) >= time
    others = rewritten(rows[1:], is_unripe[1:], rng, ["customer_id", "churn"])
    changed = pd.concat([rows[:1].assign(churn=1 - rows["churn"][0]), others])
    predict = predictor("rows")
    before = predict(tables, rows=rows)
    assert_close(predict(other_future(tables, time, rng), rows=changed)[0], before[0], 1e-6)
    assert len(np.unique(before)) > len(rows) / 2


@hypothesis.given(SEEDS)
def test_a_labelled_row_sees_neither_its_label_nor_its_future(seed):
    rng = np.random.default_rng(seed)
    tables = shop(seed)
    own = tables["orders"].iloc[0]
    changed = other_future(tables, own["placed"], rng, spared=own["order_id"])
    changed["orders"].loc[0, "late"] = 1 - own["late"]
    asked = pd.DataFrame({"order_id": [own["order_id"]]})
    predict = predictor("column")
    assert_close(predict(changed, rows=asked), predict(tables)[:1], 1e-6)


@hypothesis.given(SEEDS)
def test_an_edge_sees_no_future_edge_or_unripe_label(seed):
    rng = np.random.default_rng(seed)
    edges = ratings(seed)
    time = edges["time"][0]
    changed = rewritten(edges, edges["time"] >= time, rng, ["source", "target", "amount"])
    changed["bad"] = changed["bad"].mask(changed["time"] + 3 >= time, 1 - changed["bad"])
    predict = predictor("edge")
    assert_close(predict(changed, pairs=edges[:1].drop(columns="bad")), predict(edges)[:1], 1e-6)


@hypothesis.settings(max_examples=5)
@hypothesis.given(SEEDS)
def test_a_node_sees_no_future_and_without_known_after_no_label(seed):
    rng = np.random.default_rng(seed)
    nodes = members(seed)
    edges = ratings(seed)
    time = nodes["time"][0]
    is_later = (nodes["time"] >= time) & (nodes["id"] > 0)
    others = nodes.assign(x=nodes["x"].mask(is_later, 5.0), risky=rng.integers(0, 2, 25))
    changed = rewritten(edges, edges["time"] >= time, rng, ["source", "target", "amount"])
    predict = predictor("node")
    before = predict(edges, nodes=nodes)[0]
    assert_close(predict(changed, nodes=others)[0], before, 1e-6)
    earlier = edges[:1].assign(source=0, time=time - 1)
    assert predict(pd.concat([edges, earlier]), nodes=nodes)[0] != before


def test_the_last_earlier_row_and_a_ripe_label_are_seen():
    edges = ratings(1)
    asked = edges[:1].assign(time=200)
    predict = predictor("edge")

    def with_edge(time, **cells):
        return predict(pd.concat([edges, edges[:1].assign(time=time, **cells)]), pairs=asked)[0]

    assert with_edge(200, amount=2.0) == with_edge(200, amount=-2.0)
    assert with_edge(199, amount=2.0) != with_edge(199, amount=-2.0)
    assert with_edge(197, bad=0) == with_edge(197, bad=1)
    assert with_edge(196, bad=0) != with_edge(196, bad=1)


@hypothesis.given(SEEDS, strategies.integers(1, 2))
def test_a_timeline_finds_the_latest_earlier_rows(seed, ends):
    rng = np.random.default_rng(seed)
    parents = rng.integers(-1, 4, (ends, 60))
    times = rng.choice([-np.inf, np.inf, *range(12)], 60)
    asked = rng.integers(-1, 5, (ends, 20))
    moments = rng.integers(0, 14, 20).astype(float)
    line = Timeline(list(parents), times)
    start, end = line.before(line.groups(list(asked)), moments)
    _, owners, _, places = latest(start, end, 3)
    for k, moment in enumerate(moments):
        is_own = (parents == asked[:, k : k + 1]).all(axis=0) & (parents >= 0).all(axis=0)
        earlier = sorted(np.flatnonzero(is_own & (times < moment)), key=times.__getitem__)
        assert end[k] - start[k] == len(earlier)
        assert line.rows[places[owners == k]].tolist() == earlier[::-1][:3]


def test_counts_are_exact_and_kept_samples_equal_fresh_ones():
    edges = ratings(2, count=3000).assign(source=lambda frame: frame["source"] % 3)
    data = tfzoo.from_tables(None, edges, "bad", time="time", verbose=False)
    rows = data.split.train[::40]
    ((graph, _, _),) = data.examples(rows)
    flat = (tf.nest.flatten(own, expand_composites=True) for own in (graph, data.sample(rows)))
    for kept, fresh in zip(*flat, strict=True):
        assert_close(kept, fresh)
    names = data.spec.details["dated"]["node_sets"]["examples"]["names"]
    found = graph.node_sets["examples"]["hidden_state"][
        :, names.index("count of source.edges(source)")
    ]
    counts = [
        ((edges["source"] == edges["source"][row]) & (edges["time"] < edges["time"][row])).sum()
        for row in rows
    ]
    assert max(counts) > 500
    assert np.corrcoef(found, np.log1p(counts))[0, 1] == pytest.approx(1, abs=1e-6)


def test_the_split_is_by_time_and_nothing_is_fitted_on_its_future():
    edges = ratings(3)
    data = tfzoo.from_tables(None, edges, "bad", time="time", known_after=0, verbose=False)
    train, validation, test = (edges["time"][rows] for rows in vars(data.split).values())
    assert train.max() < validation.min() <= validation.max() < test.min()
    assert abs(len(test) - 45) < 6
    is_later = edges["time"] >= validation.min()
    changed = edges.assign(
        amount=edges["amount"].mask(is_later, 1e6),
        bad=edges["bad"].mask(is_later, 1 - edges["bad"]),
    )
    other = tfzoo.from_tables(None, changed, "bad", time="time", known_after=0, verbose=False)
    assert other.spec.to_json() == data.spec.to_json()
    assert other.fingerprint() != data.fingerprint()


def test_a_day_is_known_only_when_it_is_over():
    tables = shop()
    tables["orders"]["placed"] = tables["orders"]["placed"].dt.floor("D")
    data = tfzoo.from_database(tables, label_rows(tables), "churn", time=TIMES, verbose=False)
    orders = tables["orders"].dropna()
    order = orders[orders["placed"] > START + pd.Timedelta(days=50)].iloc[0]
    moments = order["placed"] + pd.to_timedelta([0, 23, 24], "h")
    asked = pd.DataFrame({"customer_id": order["customer_id"], "as_of": moments})
    sampler = data.past.sampler(data.past.new_examples(tfzoo.data.read_table(asked)))
    seen = sampler.sample(np.arange(3))["orders_by_customer_id"]
    assert seen.receivers[seen.rows == order.name].tolist() == [2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known_after": 0}, "name them with --time"),
        ({"time": "time", "known_after": "3d"}, "must be a number"),
        ({"time": "time", "known_after": -1}, "not negative"),
        ({"time": "when"}, "Unknown column 'when'"),
        ({"time": "time", "node_ids": True}, "cannot be obeyed"),
        ({"time": "time", "seed": 1}, "split by time"),
        ({"time": "time", "sampler": "clusters"}, "sampler for dated rows"),
        ({"time": "time", "augment": "edges"}, "dated data option"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(options, message):
    with pytest.raises(tfzoo.InputError, match=message):
        tfzoo.from_tables(None, ratings(0), "bad", verbose=False, **options)


def test_labelled_nodes_need_times_of_their_own():
    with pytest.raises(tfzoo.InputError, match="have no time"):
        tfzoo.from_tables(members(0).drop(columns="time"), ratings(0), "risky", time="time")
