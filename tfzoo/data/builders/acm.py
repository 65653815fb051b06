"""Papers, their authors and their subjects, in three fields of research."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders import labelled_nodes
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, github, pinned
from tfzoo.data.problems.node import NodeData
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import Split
from tfzoo.errors import check_choice
from tfzoo.graphs.heterogeneous import heterogeneous_graph

_LABELS_PER_CLASS = (20, 40, 60)
_PARTS = ("train", "val", "test")


class Acm(GraphBuilder):
    """The version of HeCo. Other graphs go by this name too, and their scores differ."""

    CREDIT = "ACM Digital Library; prepared by Wang, Liu, Han and Shi 2021 (HeCo)"

    def files(self) -> Mapping[str, RawFile]:
        splits = [f"{part}_{count}.npy" for count in _LABELS_PER_CLASS for part in _PARTS]
        return {
            name: pinned(f"acm/{name}", github("liun-online/HeCo", "20e8ca2", f"data/acm/{name}"))
            for name in ["p_feat.npz", "a_feat.npz", "pa.txt", "ps.txt", "labels.npy", *splits]
        }

    def read(self) -> tfgnn.GraphTensor:
        papers, authors = (
            graphs.from_sparse_matrix(scipy.sparse.load_npz(self.paths[f"{kind}_feat.npz"]))
            for kind in "pa"
        )
        written, filed = (np.loadtxt(self.paths[f"p{kind}.txt"], int, ndmin=2).T for kind in "as")
        labels = np.load(self.paths["labels.npy"]).astype(np.int32)
        splits = [
            Split(*(np.load(self.paths[f"{part}_{count}.npy"]) for part in _PARTS))
            for count in _LABELS_PER_CLASS
        ]
        self.info.metadata["classes"] = [str(label) for label in range(labels.max() + 1)]
        return heterogeneous_graph(
            {
                "paper": {**papers, **labelled_nodes.label_features(labels, splits)},
                "author": authors,
                "subject": {"id": tf.range(int(filed[1].max()) + 1)},
            },
            {
                "written_by": ("paper", written[0], "author", written[1]),
                "about": ("paper", filed[0], "subject", filed[1]),
            },
        )


def _load(data_dir: Any, labels_per_class: int = 20) -> NodeData:
    check_choice("labels_per_class", labels_per_class, _LABELS_PER_CLASS)
    split = _LABELS_PER_CLASS.index(labels_per_class)
    return labelled_nodes.loaded_heterogeneous(Acm("acm", data_dir), "paper", split)


DATASETS["acm"] = _load
