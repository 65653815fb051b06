"""The RDF graph of a research institute, in which people's research groups are to be found."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders import labelled_nodes
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, github, pinned
from tfzoo.data.formats.triples.rdf import read_ntriples
from tfzoo.data.problems.node import NodeData
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import Split, random_split
from tfzoo.graphs.heterogeneous import heterogeneous_graph
from tfzoo.graphs.identities import ID
from tfzoo.graphs.relations import RELATION


class Aifb(GraphBuilder):
    """Without the two relations that give the label away. A fifth of the training set validates."""

    CREDIT = "Bloehdorn and Sure 2007; Ristoski et al. 2016; Schlichtkrull et al. 2018"

    def files(self) -> Mapping[str, RawFile]:
        triples = "aifb/aifb_stripped.nt.gz"
        files = {
            "triples": pinned(triples, github("pbloem/gated-rgcn", "44d9324", f"data/{triples}"))
        }
        for part in ("training", "test"):
            path = f"aifb/{part}Set.tsv"
            files[part] = pinned(
                path, github("tkipf/relational-gcn", "4bec134", f"rgcn/data/{path}")
            )
        return files

    def read(self) -> tfgnn.GraphTensor:
        triples = read_ntriples(self.paths["triples"])
        ends, ids = pd.factorize(triples[:, ::2].ravel(), sort=True)
        relation, relations = pd.factorize(triples[:, 1], sort=True)
        training, test = (pd.read_csv(self.paths[part], sep="\t") for part in ("training", "test"))
        people = pd.concat([training, test])
        rows = pd.Series(range(len(ids)), ids)[people["person"]].to_numpy()
        labels = np.full(len(ids), -1)
        labels[rows], classes = pd.factorize(people["label_affiliation"], sort=True)
        known, unseen = np.split(rows, [len(training)])
        held_out = random_split(known, (0.2, 0), classes=labels[known])
        split = Split(held_out.train, held_out.validation, unseen)

        self.info.metadata.update(classes=list(classes), relations={graphs.EDGES: list(relations)})
        nodes = {ID: tf.constant(ids), **labelled_nodes.label_features(labels, [split])}
        numbers = {RELATION: tf.constant(relation, tf.int32)}
        edges = (graphs.NODES, ends[::2], graphs.NODES, ends[1::2], numbers)
        return heterogeneous_graph({graphs.NODES: nodes}, {graphs.EDGES: edges})


def _load(data_dir: Any) -> NodeData:
    return labelled_nodes.loaded_heterogeneous(Aifb("aifb", data_dir), graphs.NODES)


DATASETS["aifb"] = _load
