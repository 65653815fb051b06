"""Actor and Texas, whose neighbours seldom share a class, with the splits of Pei et al. 2020."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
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

_FOLDS = 10


class GeomGcn(GraphBuilder):
    """The edges are stored as published: directed, with self-loops, but each only once."""

    CREDIT = "Tang et al. 2009 (Actor) or CMU WebKB (Texas); prepared by Pei et al. 2020"

    def files(self) -> Mapping[str, RawFile]:
        upstream = {"actor": "film"}.get(self.dataset, self.dataset)
        paths = {
            "nodes": f"new_data/{upstream}/out1_node_feature_label.txt",
            "edges": f"new_data/{upstream}/out1_graph_edges.txt",
            **{str(k): f"splits/{upstream}_split_0.6_0.2_{k}.npz" for k in range(_FOLDS)},
        }
        return {
            key: pinned(
                f"{self.dataset}/{path.rsplit('/')[-1]}",
                github("graphdml-uiuc-jlu/geom-gcn", "f1fc0d1", path),
            )
            for key, path in paths.items()
        }

    def read(self) -> tfgnn.GraphTensor:
        columns = ["id", "features", "label"]
        table = pd.read_csv(self.paths["nodes"], sep="\t", names=columns, header=0, dtype=str)
        table = table.astype({"id": int, "label": int}).sort_values("id")
        rows = [np.array(text.split(","), np.int64) for text in table["features"]]
        if self.dataset == "actor":
            # Lists of the features that are on; the header miscounts how many there are.
            row = np.repeat(np.arange(len(rows)), [len(ids) for ids in rows])
            x = scipy.sparse.csr_array((np.ones(len(row)), (row, np.concatenate(rows)))).sign()
        else:
            x = scipy.sparse.csr_array(np.stack(rows))
        ends = pd.read_csv(self.paths["edges"], sep="\t").to_numpy().T
        source, target = (graphs.node_numbers("edge end", end, len(rows)).numpy() for end in ends)
        graph = graphs.graph(x, *graphs.distinct_edges(source, target))
        masks = [np.load(self.paths[str(fold)]) for fold in range(_FOLDS)]
        splits = [
            Split(*(mask[f"{part}_mask"].astype(bool) for part in ("train", "val", "test")))
            for mask in masks
        ]
        return labelled_nodes.stored(graph, table["label"].to_numpy(), splits)


def _load(name: str, data_dir: Any, fold: int = 0, directed: bool = False) -> NodeData:
    data = labelled_nodes.loaded(GeomGcn(name, data_dir), fold)
    if directed:
        return data
    edges = data.graph.edge_sets[graphs.EDGES].adjacency
    ends = graphs.distinct_edges(edges.source.numpy(), edges.target.numpy(), undirected=True)
    both_ways = graphs.edge_set(*((graphs.NODES, tf.constant(end)) for end in ends))
    graph = graphs.with_sets(data.graph, edge_sets={graphs.EDGES: both_ways})
    return dataclasses.replace(data, graph=graph)


for _name in ("actor", "texas"):
    DATASETS[_name] = functools.partial(_load, _name)
