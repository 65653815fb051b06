"""Cora, CiteSeer and PubMed, with the public split of Yang, Cohen and Salakhutdinov 2016."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow_gnn as tfgnn

from tfzoo.data.builders import labelled_nodes
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, github, pinned
from tfzoo.data.formats.pickles import read_pickle
from tfzoo.data.problems.node import NodeData
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import Split

_PICKLES = ("y", "allx", "ally", "tx", "ty", "graph")
_VALIDATION_NODES = 500


class Planetoid(GraphBuilder):
    """Papers with their words and topic, and citations as undirected edges."""

    CREDIT = "Sen et al. 2008; split by Yang, Cohen and Salakhutdinov 2016"

    def files(self) -> Mapping[str, RawFile]:
        # PubMed has no pinned checksums, so it is taken as the publisher has it today.
        commit = "master" if self.dataset == "pubmed" else "af6abf4"
        names = {key: f"ind.{self.dataset}.{key}" for key in (*_PICKLES, "test.index")}
        return {
            key: pinned(
                f"{self.dataset}/{name}", github("kimiyoung/planetoid", commit, f"data/{name}")
            )
            for key, name in names.items()
        }

    def read(self) -> tfgnn.GraphTensor:
        y, allx, ally, tx, ty, neighbours = (read_pickle(self.paths[key]) for key in _PICKLES)
        test = np.loadtxt(self.paths["test.index"], dtype=np.int64, ndmin=1)
        # Row i of the test files is node test[i]. CiteSeer skips some, which stay empty.
        node_of_row = np.concatenate([np.arange(allx.shape[0]), test])
        nodes = node_of_row.max() + 1
        words = scipy.sparse.vstack([allx, tx]).tocoo()
        x = scipy.sparse.coo_array(
            (words.data, (node_of_row[words.row], words.col)), shape=(nodes, words.shape[1])
        )
        one_hot = np.vstack([ally, ty])
        labels = np.full(nodes, -1)
        labels[node_of_row] = np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), -1)
        pairs = np.array([(a, b) for a, others in neighbours.items() for b in others], np.int64)
        graph = labelled_nodes.undirected_graph(x, *pairs.reshape(-1, 2).T)
        validation = np.arange(len(y), min(len(y) + _VALIDATION_NODES, allx.shape[0]))
        return labelled_nodes.stored(graph, labels, [Split(np.arange(len(y)), validation, test)])


def _load(name: str, data_dir: Any) -> NodeData:
    return labelled_nodes.loaded(Planetoid(name, data_dir))


for _name in ("cora", "citeseer", "pubmed"):
    DATASETS[_name] = functools.partial(_load, _name)
