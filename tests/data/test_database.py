"""Reading a database: its kinds of source, its keys, and its schema file."""

import contextlib
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

import tfzoo
from tests.problems.dated import DEFINITIONS, TIMES, label_rows, renamed_keys, shop
from tests.support import assert_close
from tfzoo.data.formats.database import addresses
from tfzoo.data.formats.database.past import schema_of
from tfzoo.data.formats.database.schema import schema_frame


def churn(source, **options):
    options = {"time": TIMES, "verbose": False, **options}
    return tfzoo.from_database(source, label_rows(shop()), "churn", **options)


def keys_of(data):
    schema = data.spec.details["dated"]["schema"]
    return {
        f"{name}.{key}": end[0] for name, own in schema.items() for key, end in own["keys"].items()
    }


def inputs(data):
    return data.sample(np.arange(50)).node_sets["examples"]["hidden_state"]


@pytest.fixture(scope="module")
def usual():
    return churn(shop())


def test_keys_follow_from_names_and_values(usual):
    assert keys_of(usual) == {
        "orders.customer_id": "customers",
        "items.order_id": "orders",
        "items.product_id": "products",
        "--rows.customer_id": "customers",
    }
    orders = shop()["orders"]
    edges = usual.graph.edge_sets["orders.customer_id"].adjacency
    assert edges.source.numpy().tolist() == orders["customer_id"].dropna().index.tolist()
    assert (100 + edges.target.numpy() == orders["customer_id"].dropna()).all()
    placed = orders.set_index("order_id")["placed"][shop()["items"]["order_id"]]
    assert_close(usual.graph.node_sets["items"]["time"], placed.astype("M8[s]").astype(int), 1e-12)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_folder_gives_what_its_frames_do(usual, suffix, tmp_path):
    for name, frame in {**shop(), "labels": label_rows(shop())}.items():
        getattr(frame, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)
    data = tfzoo.from_database(tmp_path, tmp_path / f"labels.{suffix}", "churn", time=TIMES)
    assert_close(inputs(data), inputs(usual))


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_file_gives_its_declared_keys_and_is_only_read(engine, tmp_path):
    path = tmp_path / "shop.db"
    module = {"sqlite": sqlite3, "duckdb": duckdb}[engine]
    with contextlib.closing(module.connect(str(path))) as connection:
        for name, frame in renamed_keys(shop()).items():
            connection.execute(DEFINITIONS[name])
            if engine == "sqlite":
                frame.to_sql(name, connection, if_exists="append", index=False)
            else:
                connection.from_df(frame).insert_into(name)
    before = path.read_bytes()
    data = churn(f"sqlite:///{path}" if engine == "sqlite" else path)
    assert keys_of(data)["orders.buyer"] == "customers"
    assert keys_of(data)["items.basket"] == "orders"
    assert path.read_bytes() == before
    assert [*tmp_path.iterdir()] == [path]


def test_dangling_keys_leaks_and_further_dates_are_named():
    tables = shop()
    tables["items"].loc[:2, "order_id"] = 9999
    tables["customers"]["status"] = np.where(tables["customers"]["id"] % 2, "gone", "here")
    tables["visits"] = label_rows(tables, 1)[["customer_id", "as_of"]]
    rows = label_rows(tables).assign(churn=lambda frame: frame["customer_id"] % 2)
    said = repr(tfzoo.from_database(tables, rows, "churn", time=TIMES))
    assert "order_id names no row of orders in 3 rows, such as '9999'" in said
    assert "3 rows have no time, and are never visible" in said
    assert "status alone decides the label" in said
    assert "visits is dated by as_of" in said


def test_a_schema_file_is_obeyed(usual, tmp_path):
    frame = schema_frame(schema_of(usual.spec.details["dated"]))
    frame.to_csv(tmp_path / "schema.csv", index=False)
    assert_close(inputs(churn(shop(), time=None, schema=tmp_path / "schema.csv")), inputs(usual))
    corrected = frame[frame["table"] != "items"].replace({"customer_id": "buyer"})
    corrected.loc[corrected["table"] == "(rows)", "column"] = corrected["column"].replace(
        {"buyer": "customer_id"}
    )
    data = churn(renamed_keys(shop()), time=None, schema=corrected)
    assert keys_of(data) == {"orders.buyer": "customers", "--rows.customer_id": "customers"}
    with pytest.raises(tfzoo.InputError, match="'colour' is none of"):
        churn(shop(), schema=frame.replace({"category": "colour"}))


def test_a_database_with_dates_asks_for_the_time():
    with pytest.raises(tfzoo.InputError, match=r"has dates: customers\.joined, orders\.placed"):
        churn(shop(), time=None)
    data = tfzoo.from_database(shop(), label="plan", time="none", verbose=False)
    assert "Nothing is dated" in repr(data)
    orders = data.sample(np.arange(30)).node_sets["orders_by_customer_id"]
    assert int(orders.total_size) == shop()["orders"]["customer_id"].value_counts().clip(0, 6).sum()


def test_bad_input_is_named(tmp_path):
    tables = shop()
    twice = {**tables, "customers": pd.concat([tables["customers"]] * 2, ignore_index=True)}
    with pytest.raises(tfzoo.InputError, match="is repeated"):
        churn(twice)
    with pytest.raises(tfzoo.InputError, match="is a key of the database"):
        tfzoo.from_database(tables, label_rows(tables).iloc[:, 1:], "churn", time=TIMES)
    with pytest.raises(tfzoo.InputError, match="have no time"):
        tfzoo.from_database(tables, label="price", time=TIMES)
    with pytest.raises(tfzoo.InputError, match="write them all alike"):
        churn(tables, time={"orders": "total"})
    with pytest.raises(tfzoo.InputError, match="does not exist"):
        churn(f"sqlite:///{tmp_path}/none.db")
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:s3cret@127.0.0.1/shop",
        "postgresql://ann@corp:s3cret@s3cret?/s3cret@127.0.0.1:5432",
        "postgresql://ann@127.0.0.1:5432/shop?password=s3cret@s3cret&sslmode=disable",
        "mssql+pyodbc:///?odbc_connect=PWD%3Ds3cret",
    ],
)
def test_a_config_holds_no_password(url):
    config = tfzoo.training.recipe(
        data={"name": "database", "database": url}, model={"name": "auto"}
    )
    assert "s3cret" not in str(config)
    assert addresses.with_password(config.data.database) == url
