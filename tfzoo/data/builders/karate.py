"""Zachary's karate club, which networkx ships."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
import tensorflow_gnn as tfgnn

from tfzoo.data.builders import labelled_nodes
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile
from tfzoo.data.problems.node import NodeData
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import random_split


class Karate(GraphBuilder):
    """34 members, who are their own one-hot features, and the club that each went to."""

    CREDIT = "Zachary 1977, as shipped with networkx"

    def files(self) -> Mapping[str, RawFile]:
        return {}

    def read(self) -> tfgnn.GraphTensor:
        club = nx.karate_club_graph()
        names, labels = np.unique([side for _, side in club.nodes("club")], return_inverse=True)
        self.info.metadata["classes"] = names.tolist()
        graph = labelled_nodes.undirected_graph(np.eye(len(club)), *np.array(club.edges).T)
        split = random_split(np.arange(len(club)), (0.25, 0.45), classes=labels)
        return labelled_nodes.stored(graph, labels, [split])


def _load(data_dir: Any) -> NodeData:
    return labelled_nodes.loaded(Karate("karate", data_dir))


DATASETS["karate"] = _load
