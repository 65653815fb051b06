from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.support import assert_close

COUNT = 12
_SCHEMA = """
node_sets { key: "paper" value {
  features { key: "#id" value { dtype: DT_STRING } }
  features { key: "size" value { dtype: DT_FLOAT shape { dim { size: 1 } } } }
  features { key: "year" value { dtype: DT_INT64 } }
  %(paper)s } }
edge_sets { key: "cites" value { source: "paper" target: "paper" } }
context { %(context)s }
"""
_READOUT = """
node_sets { key: "_readout" value { %(_readout)s } }
edge_sets { key: "_readout/seed" value { source: "paper" target: "_readout" } }
"""
_LABEL = 'features { key: "label" value { dtype: DT_STRING shape { dim { size: 1 } } } }'


def record(number, **changes):
    """A root of size `number` that points at two more nodes; `_readout` names the last."""
    label = [b"odd" if number % 2 else b"even"]
    features = {
        "context/label": label,
        "nodes/paper.#size": [3],
        "nodes/paper.#id": [f"{number}{letter}".encode() for letter in "abc"],
        "nodes/paper.size": [float(number), 0.5, 0.5],
        "nodes/paper.year": [2000, 2001, 2001],
        "nodes/paper.label": [*label, b"other", b""],
        "edges/cites.#size": [2],
        "edges/cites.#source": [0, 0],
        "edges/cites.#target": [1, 2],
        "nodes/_readout.#size": [1],
        "nodes/_readout.label": label,
        "edges/_readout/seed.#size": [1],
        "edges/_readout/seed.#source": [2],
        "edges/_readout/seed.#target": [0],
    }
    example = tf.train.Example()
    for key, values in {**features, **changes}.items():
        kind = {bytes: "bytes_list", int: "int64_list", float: "float_list"}[type(values[0])]
        getattr(example.features.feature[key], kind).value.extend(values)
    return example.SerializeToString()


def write(folder, place, suffix="", **changes):
    """Three shards, the last of them empty, and a schema with the label in `place`."""
    labels = {key: _LABEL * (key in place) for key in ("paper", "context", "_readout")}
    schema = _SCHEMA + _READOUT * ("_readout" in place)
    (folder / "graph_schema.pbtxt").write_text(schema % labels)
    for shard, numbers in enumerate([range(7), range(7, COUNT), ()]):
        path = f"{folder}/part-0000{shard}-of-00003{suffix}"
        with tf.io.TFRecordWriter(path, "GZIP" if suffix else "") as file:
            for number in numbers:
                file.write(record(number, **changes))
    return folder / "part"


def test_graph_labels_stream_in_a_seeded_order(tmp_path):
    data = tfzoo.load_dataset("records", path=write(tmp_path, ["context"], ".gz"), batch_size=5)
    assert (data.spec.task, data.spec.target.names) == ("graph", ("even", "odd"))

    def epochs(seed):
        tf.keras.utils.set_random_seed(seed)
        sizes = []
        for graph, labels, _ in data.examples(np.arange(COUNT), training=True).repeat(2):
            assert not {"label"} & {*graph.context.features, *graph.node_sets["paper"].features}
            sizes.append((graph.node_sets["paper"]["hidden_state"].numpy()[::3, 0], labels.numpy()))
        sizes, labels = map(np.concatenate, zip(*sizes, strict=True))
        numbers = np.unique(sizes, return_inverse=True)[1]
        assert_close(numbers % 2, labels)
        return numbers.tolist()

    first = epochs(0)
    assert first == epochs(0)
    assert first[:COUNT] != first[COUNT:]
    assert sorted(first[:COUNT]) == list(range(COUNT))
    assert len(data.examples(np.arange(COUNT), training=True)) == 3


@pytest.mark.parametrize(("place", "seed"), [(["paper"], 0), (["paper", "_readout"], 2)])
def test_seed_labels_leave_the_graph_and_messages_flow_to_the_root(place, seed, tmp_path):
    write(tmp_path, place)
    data = tfzoo.load_dataset("records", path=f"{tmp_path}/part@3")
    ((graph, labels, _),) = data.examples(np.array([1, 8]))
    assert (data.spec.task, labels.numpy().tolist()) == ("node", [1, 0])
    assert list(graph.node_sets["paper"].features) == [tfgnn.HIDDEN_STATE]
    assert set(data.spec.schema.node_sets["paper"].features) == {"size", "year"}
    assert not graph.node_sets["_readout"].features
    assert_close(graph.edge_sets["cites"].adjacency.target, [0, 0, 3, 3])
    assert_close(tfzoo.graphs.readout_nodes(graph, "seed"), [seed, 3 + seed])


def test_records_train_and_get_predictions_under_their_ids(tmp_path):
    files = [f"{write(tmp_path, ['paper'])}-0000{shard}-of-00003" for shard in range(2)]
    data = tfzoo.load_dataset("records", path=files[0], validation=files[1])
    assert [len(rows) for rows in vars(data.split).values()] == [7, 5, 0]
    model = tfzoo.create_model("sage", data, units=4, depth=1)
    model.fit(data.train, verbose=0)
    found = tfzoo.predict(tfzoo.export(model, tmp_path / "model"), records=tmp_path)
    assert found["id"].tolist() == [f"{number}a" for number in range(COUNT)]
    assert_close(found["probability_odd"][7:], tf.nn.softmax(model.predict(data.validation))[:, 1])


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"edges/cites.#target": [1, 3]}, {}, "records 1 to 7.*target of cites is out of range"),
        ({"nodes/paper.size": [1.0]}, {}, "size does not match"),
        ({"nodes/paper.size": [b"a"] * 3}, {}, "does not fit the schema"),
        ({}, {"label": "lable"}, "Did you mean 'label'"),
        ({}, {"schema": "absent.pbtxt"}, "does not exist"),
        ({}, {"test": "absent-*"}, "No record file matches"),
    ],
)
def test_bad_records(changes, options, message, tmp_path):
    with pytest.raises(tfzoo.InputError, match=message):
        tfzoo.load_dataset("records", path=write(tmp_path, ["context"], **changes), **options)


def test_damaged_missing_and_shared_files(tmp_path):
    prefix = write(tmp_path, ["context"])
    shard = Path(f"{prefix}-00001-of-00003")
    with pytest.raises(tfzoo.InputError, match="in the split twice"):
        tfzoo.load_dataset("records", path=prefix, test=shard)
    shard.write_bytes(shard.read_bytes()[:-9])
    with pytest.raises(tfzoo.InputError, match="00001-of-00003 is damaged"):
        tfzoo.load_dataset("records", path=prefix)
    shard.unlink()
    with pytest.raises(tfzoo.InputError, match="2 of its 3 shards"):
        tfzoo.load_dataset("records", path=prefix)
