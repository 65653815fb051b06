"""Data sets, a user's own data, and splits."""

from tfzoo._discovery import import_submodules
from tfzoo.data.augmenting import augment
from tfzoo.data.base import Data
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.chemistry import from_smiles
from tfzoo.data.collection import GraphData, graph_data
from tfzoo.data.edges import EdgeData, edge_data
from tfzoo.data.embeddings import linear_probe
from tfzoo.data.folds import k_fold
from tfzoo.data.forecast import ForecastData, forecast_data
from tfzoo.data.heterogeneous import heterogeneous_data
from tfzoo.data.interop import from_networkx, from_scipy, to_networkx
from tfzoo.data.knowledge import TripleData, triple_data
from tfzoo.data.links import LinkData, link_data
from tfzoo.data.nodes import NodeData, node_data
from tfzoo.data.registry import ADAPTERS, DATASETS, PREDICTORS, adapt, load_dataset
from tfzoo.data.sampling.options import Sampler
from tfzoo.data.sampling.sampled import SampledNodeData, sampled
from tfzoo.data.sampling.stored import stored_node_data
from tfzoo.data.skeletons import skeleton_data
from tfzoo.data.smiles import from_smiles_table
from tfzoo.data.snapshots import snapshot_data
from tfzoo.data.splits import Split, random_split
from tfzoo.data.streaming import StreamedData
from tfzoo.data.tables.problem import from_tables
from tfzoo.data.tables.reading import read_table
from tfzoo.data.tables.sensor_readings import from_readings
from tfzoo.data.tables.writing import write_table
from tfzoo.data.triple_files import from_triples
from tfzoo.data.unsupervised import unsupervised_data

import_submodules(__name__)
