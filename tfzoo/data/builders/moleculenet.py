"""ESOL and BBBP, of MoleculeNet (Wu et al. 2018), with DeepChem's scaffold split."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders.base import GraphBuilder, take_out
from tfzoo.data.builders.files import RawFile, github, pinned
from tfzoo.data.formats.smiles.loading import from_smiles_table
from tfzoo.data.problems.graph import BATCH_SIZE, GraphData, graph_data
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import Split


class _Set(NamedTuple):
    file: str
    repository: str
    commit: str
    label: str
    credit: str


_SETS = {
    "esol": _Set(
        "delaney-processed.csv",
        "OpenDrugAI/AttentiveFP",
        "dda6708",
        "measured log solubility in mols per litre",
        "Delaney 2004",
    ),
    "bbbp": _Set(
        "BBBP.csv",
        "not-a-slacker/blood-brain-barrier-permeability-prediction",
        "4abac43",
        "p_np",
        "Martins et al. 2012",
    ),
}


class MoleculeNet(GraphBuilder):
    """Molecules with their "label", their "smiles" and their "part" of the split."""

    CREDIT = "MoleculeNet, Wu et al. 2018"

    def files(self) -> Mapping[str, RawFile]:
        file, repository, commit, *_ = _SETS[self.dataset]
        return {
            "table": pinned(f"{self.dataset}/{file}", github(repository, commit, f"data/{file}"))
        }

    def read(self) -> tfgnn.GraphTensor:
        data = from_smiles_table(
            self.paths["table"], _SETS[self.dataset].label, split="scaffold", version=1
        )
        target = data.spec.target
        part = data.split.numbers(len(data.labels))
        self.info.metadata.update(kind=target.kind, names=target.names, details=data.spec.details)
        stored = {"label": data.labels, "smiles": data.ids, "part": part}
        return graphs.with_features(data.graph, context=tf.nest.map_structure(tf.constant, stored))


def _load(name: str, data_dir: Any, batch_size: int = BATCH_SIZE) -> GraphData:
    builder = MoleculeNet(name, data_dir)
    graph, (labels, smiles, part) = take_out(builder.load(), ["label", "smiles", "part"], None)
    split = Split.from_numbers(part)
    described = {key: builder.info.metadata[key] for key in ("kind", "names", "details")}
    credit = f"{_SETS[name].credit}; {builder.CREDIT}"
    data = graph_data(graph, labels, split, batch_size=batch_size, credit=credit, **described)
    return dataclasses.replace(data, ids=smiles.astype(str))


DATASETS.update({name: functools.partial(_load, name) for name in _SETS})
