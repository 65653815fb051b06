"""Minesweeper, Tolokers and Squirrel, with the ten splits of Platonov et al. 2023."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow_gnn as tfgnn

from tfzoo.data.builders import labelled_nodes
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, github, pinned
from tfzoo.data.problems.node import NodeData
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import Split

_FILES = {
    "minesweeper": "minesweeper.npz",
    "tolokers": "tolokers.npz",
    "squirrel": "squirrel_filtered.npz",
}


class Heterophilous(GraphBuilder):
    """Platonov et al. 2023, "A critical look at the evaluation of GNNs under heterophily".

    Every edge is stored in both directions. Squirrel is the paper's filtered version: the original
    repeats nodes, which leaks training labels into the test set.

    Args:
      dataset: "minesweeper", "tolokers" or "squirrel".
      raw_dir: The user's data folder.
    """

    CREDIT = "Platonov et al. 2023 (MIT licence); Squirrel is from Rozemberczki et al. 2021"

    def files(self) -> Mapping[str, RawFile]:
        name = _FILES[self.dataset]
        url = github("yandex-research/heterophilous-graphs", "a431395", f"data/{name}")
        return {"arrays": pinned(f"heterophilous/{name}", url)}

    def read(self) -> tfgnn.GraphTensor:
        with np.load(self.paths["arrays"]) as arrays:
            x = arrays["node_features"]
            # Squirrel's features are a bag of words.
            x = scipy.sparse.csr_array(x) if self.dataset == "squirrel" else x
            graph = labelled_nodes.undirected_graph(x, *arrays["edges"].T)
            masks = (arrays[f"{part}_masks"] for part in ("train", "val", "test"))
            splits = [Split(*parts) for parts in zip(*masks, strict=True)]
            return labelled_nodes.stored(graph, arrays["node_labels"], splits)


def _load(name: str, data_dir: Any, fold: int = 0) -> NodeData:
    return labelled_nodes.loaded(Heterophilous(name, data_dir), fold)


for _name in _FILES:
    DATASETS[_name] = functools.partial(_load, _name)
