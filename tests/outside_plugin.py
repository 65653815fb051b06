"""Learns nodes' closeness from a Pajek file, with public names alone."""

import dataclasses

import networkx as nx
import numpy as np
import pandas as pd
import tensorflow as tf

import tfzoo
from tfzoo.data import FORMATS, Flag, Format
from tfzoo.tasks import TASKS, Task


class CentralityHead(TASKS["node"].head):
    """Ranks the nodes that it is asked about: their mean is always that of the training labels."""

    def call(self, graph, training=None):
        scores = super().call(graph, training)
        return scores - tf.reduce_mean(scores)


def _graph(path):
    network = nx.Graph(nx.read_pajek(path))
    source, target = nx.to_scipy_sparse_array(network).nonzero()
    return network, tfzoo.graph(np.log([degree for _, degree in network.degree]), source, target)


def read_pajek(path):
    network, graph = _graph(path)
    data = tfzoo.data.node_data(graph, list(nx.closeness_centrality(network).values()))
    return dataclasses.replace(data, spec=dataclasses.replace(data.spec, task="centrality"))


def predict_pajek(spec, answer, path):
    network, graph = _graph(path)
    return pd.DataFrame({"id": list(network), "centrality": answer(graph)["values"][:, 0]})


TASKS["centrality"] = Task(CentralityHead, rows="node", default_model={"name": "sage", "units": 8})
FORMATS["pajek"] = Format(Flag("pajek", "A Pajek file.", "file"), read_pajek, predict_pajek)
