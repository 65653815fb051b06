"""PyTorch Geometric. A list of graphs loads faster than an `InMemoryDataset`."""

from torch_geometric.data import Batch
from torch_geometric.io import read_tu_data
from torch_geometric.loader import DataLoader

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.loaders import NAME, tu_folder
from benchmarks.suites.whole_graphs import BATCH_SIZE
from benchmarks.suites.whole_graphs.on_pyg import _graphs


def batches(arrays: Arrays, mode: str) -> Work:
    loader = DataLoader(_graphs(arrays), BATCH_SIZE, shuffle=True)
    return looped(lambda: sum(1 for _ in loader))


def merge(arrays: Arrays, mode: str) -> Work:
    each = _graphs(arrays)
    return looped(lambda: Batch.from_data_list(each, exclude_keys=["y"]))


def read(arrays: Arrays, mode: str) -> Work:
    folder = tu_folder(arrays)
    return looped(lambda: read_tu_data(folder.name, NAME))
