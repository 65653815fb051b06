"""Cluster-GCN (Chiang et al. 2019): a batch is the subgraph on a few of the graph's parts."""

import numpy as np
import pymetis
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.sampling.index import GraphIndex, gather_rows


class Clusters:
    """METIS's partition of a homogeneous graph into `count` parts with few edges between them."""

    def __init__(self, index: GraphIndex, count: int) -> None:
        self._index = index
        self._node_set, name = graphs.only_sets(index.graph, "Cluster sampling")
        self._edges = edges = index.edge_sets[name]
        self.count = min(count, edges.whole.num_targets)
        ones = np.ones(edges.source.shape[0], bool)
        shape = (edges.whole.num_targets,) * 2
        links = scipy.sparse.csr_array((ones, edges.source.numpy(), edges.starts.numpy()), shape)
        # METIS takes an undirected graph without loops or repeats.
        links = scipy.sparse.triu(links + links.T, 1, "csr")
        links = links + links.T
        adjacency = pymetis.CSRAdjacency(
            links.indptr.astype(np.int64), links.indices.astype(np.int64)
        )
        self.part_of = np.asarray(pymetis.part_graph(self.count, adjacency)[1], np.int32)

        members = np.argsort(self.part_of, kind="stable").astype(np.int32)
        sizes = np.bincount(self.part_of, minlength=self.count).astype(np.int32)
        self._members = tf.RaggedTensor.from_row_lengths(members, sizes)
        rank = np.argsort(members) - (np.cumsum(sizes) - sizes)[self.part_of]
        self._part_of = tf.constant(self.part_of)
        self._rank = tf.constant(rank, tf.int32)

    def take(self, parts: tf.Tensor) -> tuple[tfgnn.GraphTensor, tf.Tensor]:
        """The graph on these parts, with the edges between them, and its nodes' numbers."""
        members = gather_rows(self._members, parts)
        nodes = members.values
        edges = self._edges
        name = self._node_set
        first = tf.cast(members.row_starts(), tf.int32)
        first_of_part = tf.tensor_scatter_nd_update(
            tf.fill([self.count], -1), parts[:, None], first
        )
        rows, owner = edges.all_of(nodes)
        senders = tf.gather(edges.source, rows)
        start = tf.gather(first_of_part, tf.gather(self._part_of, senders))
        kept = tf.where(start >= 0)[:, 0]
        rows, owner, senders, start = (tf.gather(t, kept) for t in (rows, owner, senders, start))
        source = start + tf.gather(self._rank, senders)
        on_edges = {key: gather_rows(values, rows) for key, values in edges.edges.features.items()}
        on_nodes = self._index.features(name, nodes)
        graph = tfgnn.GraphTensor.from_pieces(
            self._index.graph.context,
            {name: tfgnn.NodeSet.from_fields(sizes=tf.shape(nodes), features=on_nodes)},
            {edges.name: graphs.edge_set((name, source), (name, owner), on_edges)},
        )
        return graph, nodes
