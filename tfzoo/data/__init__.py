"""Data sets, a user's own data, and splits."""

from tfzoo._discovery import import_submodules
from tfzoo.data.base import Data
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.nodes import NodeData, node_data
from tfzoo.data.registry import ADAPTERS, DATASETS, adapt, load_dataset
from tfzoo.data.splits import Split, random_split

import_submodules(__name__)
