"""Every flag and data option, for every task and source, changes the data or is refused."""

import pytest
import tensorflow as tf

import tfzoo
from tests import user_files
from tests.data import test_records, test_tu
from tfzoo._discovery import resolve
from tfzoo.data import FORMATS
from tfzoo.data.registry import ADAPTERS
from tfzoo.errors import InputError, parameter_names

MEMBERS = {"name": "tables", "nodes": "nodes.csv", "edges": "edges.csv"}
SOURCES = {
    "node classes": {**MEMBERS, "label": "COLUMN"},
    "node values": {**MEMBERS, "label": "spent"},
    "edge": {**MEMBERS, "label": "rating"},
    "link": {**MEMBERS, "task": "link"},
    "unsupervised": {**MEMBERS, "task": "unsupervised"},
    "graph": {**MEMBERS, "nodes": "shape_nodes.csv", "edges": "shape_edges.csv", "label": "shape"},
    "types": {
        "name": "tables",
        "nodes": {"paper": "papers.csv", "author": "authors.csv"},
        "edges": {"author:writes:paper": "writes.csv", "paper:cites:paper": "cites.csv"},
        "label": "topic",
    },
    "graphml": {"name": "graph", "path": "club.graphml", "label": "club"},
    "smiles": {"name": "smiles", "path": "molecules.csv", "label": "solubility"},
    "triples": {"name": "triples", "path": "facts.csv"},
    "readings": {"name": "readings", "path": "speeds.csv", "edges": "roads.csv"},
    "tu": {"name": "tu", "path": "Toy"},
    "records": {"name": "records", "path": "records/part-*", "label": "label"},
    "named": {"name": "karate"},
}
# One of an option's values must be refused, or give other data than leaving it out. For a column
# or a file that is one which does not exist, and which only ignoring the option would accept.
_NAMES = """columns database distance edges features graph_id graph_table id ignore known_after
    label node_set nodes rows sample_weight schema sensor smiles source split target test time
    validation value weight"""
_SWITCHES = """attributes carry_last directed edge_features header known_labels node_ids padded
    reverse_edges transductive"""
VALUES = {
    **{name: ["unknown"] for name in _NAMES.split()},
    **{name: [True, False] for name in _SWITCHES.split()},
    "augment": ["virtual_node"],
    "batch_size": [3],
    "class_weight": [{"unknown": 2.0}],
    "direction": ["incoming", "outgoing"],
    "estimate": ["mean", "median"],
    "fold": [1],
    "folds": [3],
    "format_version": [1],
    "fourier_basis": [2],
    "fractions": [(0.2, 0.2)],
    "horizon": [2],
    "interval": ["10min"],
    "kind": ["class", "values"],
    "link": [{"negatives": 3}],
    "matrix": ["weights"],
    "missing": [0.0],
    "period": [5],
    "roles": [{"unknown": "text"}],
    "sampler": [{"name": "neighbors", "batch_size": 4}],
    "scaling": ["global"],
    "scored_steps": [(1,)],
    "seed": [5],
    "sigma": [100.0],
    "steps": [5],
    "task": ["link", "unsupervised"],
    "threshold": [0.0, 0.3],
    "time_format": ["%d %B"],
    "unsupervised": [{"negatives": 3}],
    "version": [1],
}
# These choose the input or what is printed, or say what a value means if the file holds it.
NO_CHANGE = {"path", "verbose", "drop_unknown", "negative_label", "time_zones", "unlabelled"}


def test_every_option_has_values_to_try():
    tfzoo.load_dataset("karate")
    names = set(ADAPTERS)
    for form in FORMATS.values():
        names |= parameter_names(resolve(form.reader))
        names |= {flag.name for flag in (*form.flags, *form.training_flags)}
    assert names - NO_CHANGE == VALUES.keys()


def outcomes(options):
    """What training would see, cheapest first, so that a comparison can stop early."""
    data = tfzoo.load_dataset(**options)
    yield type(data), data.batch_size, data.fingerprint()
    tf.keras.utils.set_random_seed(0)
    example = tf.nest.flatten(next(iter(data.train)), expand_composites=True)
    yield [part.numpy().tobytes() for part in example if part.dtype != tf.string]


def is_obeyed_or_refused(options, usual):
    try:
        return any(own != other for own, other in zip(outcomes(options), usual, strict=True))
    except InputError:
        return True


@pytest.mark.parametrize("source", SOURCES)
def test_an_option_changes_the_data_or_is_refused(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user_files.write(tmp_path)
    test_tu.write_tu(tmp_path)
    (tmp_path / "records").mkdir()
    test_records.write(tmp_path / "records", ["_readout"])
    given = SOURCES[source] | ({"verbose": False} if SOURCES[source]["name"] == "tables" else {})
    usual = list(outcomes(given))
    assert not is_obeyed_or_refused(given, usual)
    ignored = [
        name
        for name, values in VALUES.items()
        if not any(is_obeyed_or_refused({**given, name: value}, usual) for value in values)
    ]
    assert not ignored
