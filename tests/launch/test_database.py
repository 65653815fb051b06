"""From a PostgreSQL server to predictions for today."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy

import tfzoo
from tests.problems.dated import DEFINITIONS, label_rows, renamed_keys, shop
from tests.support import assert_close, launch
from tfzoo.data.formats.database import addresses, sources

PASSWORD = "s3cret-w0rd"


@pytest.fixture(scope="module")
def postgres():
    """The URL of a loopback server with the shop's tables."""
    pytest.importorskip("psycopg", reason="needs PostgreSQL's driver: pip install psycopg[binary]")
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb")] or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("needs PostgreSQL's server: apt-get install postgresql")
    programs = Path(found[-1]).parent
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-U",
            "ann",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--no-sync",
            "-E",
            "UTF8",
        )
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "-o", settings, "-l", "log", "--wait", "start")
        try:
            url = f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
            engine = sqlalchemy.create_engine(url)
            with engine.begin() as connection:
                for name, frame in renamed_keys(shop()).items():
                    connection.execute(sqlalchemy.text(DEFINITIONS[name]))
                    frame.to_sql(name, connection, if_exists="append", index=False)
            engine.dispose()
            yield url
        finally:
            run("pg_ctl", "-m", "immediate", "--wait", "stop")


def test_a_server_is_read_in_a_read_only_transaction(postgres):
    states = []

    def check(connection, cursor, statement, *_):
        if "FROM orders" in statement:
            states.append(cursor.connection.execute("SHOW transaction_read_only").fetchone()[0])

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", check)
    try:
        contents = sources.read_database(postgres)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", check)
    assert set(states) == {"on"}
    assert ("orders", ["buyer"], "customers", ["id"]) in contents.keys
    assert_close(contents.tables["products"].numbers("price"), shop()["products"]["price"], 1e-4)


def test_a_refusal_names_no_password(postgres):
    with pytest.raises(tfzoo.InputError, match="authentication failed") as caught:
        sources.read_database(postgres.replace(PASSWORD, "wr0ng"))
    assert "wr0ng" not in str(caught.value)
    assert caught.value.__context__ is None


def test_from_a_server_to_predictions(postgres, tmp_path, capfd, monkeypatch):
    rows = label_rows(shop()).assign(churn=lambda frame: frame["customer_id"] % 2)
    rows.to_csv(tmp_path / "labels.csv", index=False)
    workdir = tmp_path / "run"
    launch(
        "train",
        f"--database={postgres}",
        f"--rows={tmp_path / 'labels.csv'}",
        "--label=churn",
        "--time=orders.placed,customers.joined",
        f"--workdir={workdir}",
        "--config.train.epochs=8",
    )
    # Only the share of late orders tells odd customers from even ones.
    scores = tfzoo.training.workdir.read_json(workdir / "metrics.json")
    assert scores["test"]["auc"] > 0.9
    assert "orders,buyer,key,customers.id" in (workdir / "schema.csv").read_text()

    def predictions(frame):
        frame.to_csv(tmp_path / "asked.csv", index=False)
        flags = [f"--database={postgres}", f"--rows={tmp_path / 'asked.csv'}"]
        launch("predict", f"--model={workdir}", *flags, f"--output={tmp_path / 'out.csv'}")
        return pd.read_csv(tmp_path / "out.csv")

    data = tfzoo.training.graph_of(workdir)
    logits = tfzoo.load_model(workdir)(data.sample(np.arange(20))).numpy()
    past = predictions(rows[:20].drop(columns="churn"))
    assert past["customer_id"].tolist() == rows["customer_id"][:20].tolist()
    assert_close(past["probability_1"], 1 / (1 + np.exp(logits[:, 0] - logits[:, 1])))
    why = tfzoo.explain(workdir, data, rows.iloc[0, :2].tolist(), output="1")
    assert_close(why.value, past["probability_1"][0])

    # As in a later process.
    monkeypatch.setattr(addresses, "_WHOLE", {})
    with pytest.raises(tfzoo.InputError, match=addresses.PASSWORD_VARIABLE):
        tfzoo.training.evaluate(workdir)
    monkeypatch.setenv(addresses.PASSWORD_VARIABLE, PASSWORD)
    launch("export", f"--workdir={workdir}", "--with_graph")
    today = predictions(pd.DataFrame({"customer_id": [107, 100]}))
    served = tfzoo.predict(workdir, ids=[107, 100])
    assert_close(served["probability_1"], today["probability_1"])
    assert not tfzoo.serving.LocalPredictor(workdir).by_id(["nobody"])["known"].any()

    assert PASSWORD not in "".join(capfd.readouterr())
    files = [path for path in workdir.rglob("*") if path.is_file()]
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]
