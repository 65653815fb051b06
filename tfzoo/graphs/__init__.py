"""Building, reading and transforming GraphTensors."""

from tfzoo._discovery import import_submodules, public_names
from tfzoo.graphs.batching import GraphCollection, cut_into_graphs, first_graph, merge
from tfzoo.graphs.build import distinct_edges, graph, node_numbers, sort_edges, with_static_sizes
from tfzoo.graphs.datasets import FullBatch, MiniBatches, Pipeline
from tfzoo.graphs.details import Details
from tfzoo.graphs.features import (
    edge_weight,
    from_dense_matrix,
    from_sparse_matrix,
    has_states,
    size,
    sparse_features,
    sparse_names,
    sparse_width,
    states,
    with_features,
    without_states,
)
from tfzoo.graphs.foreign import as_graph
from tfzoo.graphs.heterogeneous import heterogeneous_graph
from tfzoo.graphs.hops import with_results
from tfzoo.graphs.identities import ID
from tfzoo.graphs.induced import induced_subgraph
from tfzoo.graphs.names import EDGES, GATE, NODES, READOUT, SEED, WEIGHT
from tfzoo.graphs.padding import pad, pad_batch, real_mask
from tfzoo.graphs.preprocessing import TRANSFORMS, apply_steps, host_steps, preprocess, transform
from tfzoo.graphs.readout import readout_nodes, with_readout
from tfzoo.graphs.relations import RELATION, with_reverse_edges
from tfzoo.graphs.spec import DataSpec, Target, read_schema, schema_of, synthetic_graph
from tfzoo.graphs.structure import (
    adjacency,
    edge_set,
    ends,
    graph_count,
    graph_ids,
    non_auxiliary,
    only_sets,
    with_sets,
)
from tfzoo.graphs.temporal.skeletons import Skeleton, sequences_graph
from tfzoo.graphs.temporal.snapshots import sequence_graph
from tfzoo.graphs.temporal.windows import sensor_graph
from tfzoo.graphs.transforms.direction import undirected
from tfzoo.graphs.transforms.fourier import (
    FourierBasis,
    fourier_basis,
    fourier_transform,
    inverse_fourier_transform,
    normalized_laplacian,
    with_fourier_basis,
)
from tfzoo.graphs.weisfeiler_lehman import wl_colors, wl_distinguishes

import_submodules(__name__)
__all__ = public_names(globals())
