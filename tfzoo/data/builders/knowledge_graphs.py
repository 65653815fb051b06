"""WN18RR and UMLS, with the splits of Dettmers et al. 2018."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, github, pinned
from tfzoo.data.problems.completion import TripleData, triple_data
from tfzoo.data.registry import DATASETS
from tfzoo.graphs.heterogeneous import heterogeneous_graph
from tfzoo.graphs.identities import ID
from tfzoo.graphs.relations import RELATION

_FOLDERS = {"wn18rr": "WN18RR/original", "umls": "other/umls"}
_CREDITS = {
    "wn18rr": "Princeton WordNet; split by Dettmers et al. 2018",
    "umls": "McCray 2003; Kok and Domingos 2007; split as in Dettmers et al. 2018",
}
_PARTS = ("train", "valid", "test")


class KnowledgeGraphs(GraphBuilder):
    """The stored graph has an edge set for each part of the split."""

    CREDIT = "Dettmers et al. 2018"

    def files(self) -> Mapping[str, RawFile]:
        source = ("villmow/datasets_knowledge_embedding", "9e39245")
        return {
            part: pinned(
                f"{self.dataset}/{part}.txt",
                github(*source, f"{_FOLDERS[self.dataset]}/{part}.txt"),
            )
            for part in _PARTS
        }

    def read(self) -> tfgnn.GraphTensor:
        options = {"sep": "\t", "header": None, "dtype": str, "na_filter": False}
        data = triple_data([pd.read_csv(self.paths[part], **options).to_numpy() for part in _PARTS])
        self.info.metadata["relations"] = data.spec.details["relations"][graphs.EDGES]
        edges = {}
        for part, rows in zip(_PARTS, vars(data.split).values(), strict=True):
            head, relation, tail = data.labels[rows].T
            edges[part] = (graphs.NODES, head, graphs.NODES, tail, {RELATION: relation})
        return heterogeneous_graph({graphs.NODES: {ID: data.ids}}, edges)


def _load(name: str, data_dir: Any) -> TripleData:
    builder = KnowledgeGraphs(name, data_dir)
    graph = builder.load()
    ids = np.array([text.decode() for text in graph.node_sets[graphs.NODES][ID].numpy()], object)
    relations = np.array(builder.info.metadata["relations"], object)
    parts = [
        np.stack([ids[e.adjacency.source], relations[e[RELATION]], ids[e.adjacency.target]], axis=1)
        for e in map(graph.edge_sets.get, _PARTS)
    ]
    return triple_data(parts, credit=_CREDITS[name])


for _name in _FOLDERS:
    DATASETS[_name] = functools.partial(_load, _name)
