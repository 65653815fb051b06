"""DGL's loader, `dgl.batch`, and its TU reader, which leaves node labels as numbers."""

import dgl
import torch

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.loaders import NAME, tu_folder
from benchmarks.suites.whole_graphs import BATCH_SIZE, each_graph


class _Folder(dgl.data.TUDataset):
    """Reads files that are there already, and stores nothing."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.process()

    def _file_path(self, category: str) -> str:
        return f"{self._folder}/{NAME}_{category}.txt"


def _graphs(arrays: Arrays) -> list[dgl.DGLGraph]:
    graphs = []
    for x, edges, _ in each_graph(arrays):
        graphs.append(dgl.graph(tuple(torch.tensor(edges)), num_nodes=len(x)))
        graphs[-1].ndata["x"] = torch.tensor(x)
    return graphs


def batches(arrays: Arrays, mode: str) -> Work:
    examples = list(zip(_graphs(arrays), arrays["labels"].tolist(), strict=True))
    loader = dgl.dataloading.GraphDataLoader(examples, batch_size=BATCH_SIZE, shuffle=True)
    return looped(lambda: sum(1 for _ in loader))


def merge(arrays: Arrays, mode: str) -> Work:
    each = _graphs(arrays)
    return looped(lambda: dgl.batch(each))


def read(arrays: Arrays, mode: str) -> Work:
    folder = tu_folder(arrays)
    return looped(lambda: _Folder(folder.name))
