"""The Facebook page-page network."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow_gnn as tfgnn

from tfzoo.data.builders import labelled_nodes
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, github, pinned
from tfzoo.data.problems.node import NodeData
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import random_split


class Facebook(GraphBuilder):
    """Pages with their words and type, and mutual likes. The split is 60 / 20 / 20 % at random."""

    CREDIT = "Rozemberczki, Allen and Sarkar 2019"

    def files(self) -> Mapping[str, RawFile]:
        names = {
            "edges": "facebook_edges.csv",
            "features": "facebook.json",
            "target": "facebook_target.csv",
        }
        return {
            key: pinned(
                f"facebook/{name}",
                github("benedekrozemberczki/MUSAE", "5f90123", f"input/{key}/{name}"),
            )
            for key, name in names.items()
        }

    def read(self) -> tfgnn.GraphTensor:
        pages = pd.read_csv(self.paths["target"]).sort_values("id")
        labels, names = pd.factorize(pages["page_type"], sort=True)
        self.info.metadata["classes"] = names.tolist()
        words = json.loads(self.paths["features"].read_text())
        row, column = np.array([(int(page), word) for page, own in words.items() for word in own]).T
        x = scipy.sparse.csr_array(
            (np.ones(len(row)), (row, column)), (len(pages), column.max() + 1)
        )
        graph = labelled_nodes.undirected_graph(
            x.sign(), *pd.read_csv(self.paths["edges"]).to_numpy().T
        )
        return labelled_nodes.stored(
            graph, labels, [random_split(np.arange(len(pages)), classes=labels)]
        )


def _load(data_dir: Any) -> NodeData:
    return labelled_nodes.loaded(Facebook("facebook", data_dir))


DATASETS["facebook"] = _load
