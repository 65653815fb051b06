"""tfzoo, through `fit`."""

import dataclasses

import numpy as np
import scipy.sparse

import tfzoo
from benchmarks.keras_tools import fitting_steps
from benchmarks.row import Arrays, Work
from benchmarks.suites import heterogeneous as suite
from tfzoo.data import Split
from tfzoo.data.problems.completion import triple_data
from tfzoo.data.problems.heterogeneous import heterogeneous_data
from tfzoo.graphs.heterogeneous import heterogeneous_graph


def _split(arrays: Arrays) -> Split:
    others = np.setdiff1d(range(len(arrays["labels"])), arrays["train"])
    return Split(arrays["train"], others, others[:0])


def entities(arrays: Arrays, mode: str) -> Work:
    head, relation, tail = arrays["triples"].T
    edges = {"edges": ("nodes", head, "nodes", tail, {"relation": relation})}
    graph = heterogeneous_graph({"nodes": int(arrays["entities"])}, edges)
    names = {"edges": list(map(str, range(arrays["relations"])))}
    data = heterogeneous_data(graph, arrays["labels"], "nodes", _split(arrays), relations=names)
    model = tfzoo.create_model("rgcn", data, units=suite.AIFB_UNITS, dropout=0.0, weight_decay=0.0)
    return fitting_steps(model, data.train)


def completion(arrays: Arrays, mode: str) -> Work:
    # Whole batches only, as the peers have.
    train = arrays["triples"][: len(arrays["triples"]) // suite.BATCH * suite.BATCH]
    rest = arrays["triples"][len(train) :]
    data = dataclasses.replace(triple_data([train, rest, rest[:0]]), batch_size=suite.BATCH)
    rates = dict.fromkeys(("dropout", "decoder_dropout"), suite.COMPLETION_DROPOUT)
    options = {"units": suite.WN18RR_UNITS, "negatives": suite.NEGATIVES, **rates}
    return fitting_steps(tfzoo.create_model("rgcn", data, **options), data.train)


def han(arrays: Arrays, mode: str) -> Work:
    others = {name: int(arrays[name][1].max()) + 1 for name in ("author", "subject")}
    edges = {f"has_{k}": ("paper", arrays[k][0], k, arrays[k][1]) for k in others}
    graph = heterogeneous_graph({"paper": scipy.sparse.csr_array(arrays["x"]), **others}, edges)
    data = heterogeneous_data(graph, arrays["labels"], "paper", _split(arrays))
    rates = dict.fromkeys(("input_dropout", "dropout", "attention_dropout"), suite.HAN_DROPOUT)
    widths = dict.fromkeys(("units", "semantic_units"), suite.HAN_UNITS)
    options = {"heads": suite.HEADS, "fan_out": suite.FAN_OUT, "weight_decay": 0.0}
    return fitting_steps(tfzoo.create_model("han", data, **widths, **rates, **options), data.train)
