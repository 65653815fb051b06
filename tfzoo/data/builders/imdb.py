"""Movies, their directors and their actors, with three genres to tell apart."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders import labelled_nodes
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, github, pinned
from tfzoo.data.problems.node import NodeData
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import random_split
from tfzoo.graphs.heterogeneous import heterogeneous_graph

_GENRES = ["Action", "Comedy", "Drama"]
_ACTORS = [f"actor_{rank}_name" for rank in (1, 2, 3)]
# Of the 4,278 movies, 400 train, 400 validate and 3,478 test.
_FRACTIONS = (400 / 4278, 3478 / 4278)


class Imdb(GraphBuilder):
    """The graph of MAGNN. Features count plot keywords; a person has the mean of their movies'."""

    CREDIT = '"IMDB 5000" table; graph by Wang et al. 2019 and Fu et al. 2020 (MAGNN)'

    def files(self) -> Mapping[str, RawFile]:
        url = github("cynricfu/MAGNN", "b8557f5", "data/raw/IMDB/movie_metadata.csv")
        return {"movies": pinned("imdb/movie_metadata.csv", url)}

    def read(self) -> tfgnn.GraphTensor:
        table = pd.read_csv(self.paths["movies"], dtype=str)
        table["genre"] = table["genres"].str.extract(f"({'|'.join(_GENRES)})")[0]
        table = table.dropna(subset=["director_name", _ACTORS[0], "genre"]).reset_index(drop=True)
        words = _counts(
            table["plot_keywords"].str.lower().str.findall(r"\w\w+").explode(), len(table)
        )
        words = words[:, np.flatnonzero((words > 0).sum(axis=0) >= 2)]
        labels = table["genre"].map(_GENRES.index).to_numpy()
        split = random_split(np.arange(len(table)), _FRACTIONS, classes=labels)
        movies = {
            **graphs.from_sparse_matrix(words),
            **labelled_nodes.label_features(labels, [split]),
        }

        nodes = {"movie": movies}
        edges = {}
        for node_set, edge_set, names in (
            ("director", "directed_by", table["director_name"]),
            ("actor", "starring", table[_ACTORS].stack().droplevel(1)),
        ):
            credits = _counts(names, len(table)).sign()
            shares = scipy.sparse.diags_array(1 / credits.sum(axis=0)) @ credits.T
            nodes[node_set] = graphs.from_sparse_matrix(shares @ words)
            movie, person = credits.nonzero()
            edges[edge_set] = ("movie", movie, node_set, person)
        self.info.metadata["classes"] = _GENRES
        return heterogeneous_graph(nodes, edges)


def _counts(values: pd.Series, rows: int) -> scipy.sparse.csr_array:
    """How often each distinct value comes under each number of the index."""
    values = values.dropna()
    column, distinct = pd.factorize(values, sort=True)
    return scipy.sparse.csr_array(
        (np.ones(len(values)), (values.index, column)), (rows, len(distinct))
    )


def _load(data_dir: Any) -> NodeData:
    return labelled_nodes.loaded_heterogeneous(Imdb("imdb", data_dir), "movie")


DATASETS["imdb"] = _load
