"""OGB's raw layout for node prediction, as in ogbn-arxiv and ogbn-products (Hu et al. 2020).

A graph of this size is past the 2 GB of a TF-GNN example, so it is prepared as .npy files.
"""

import functools
import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfzoo import _versions, graphs
from tfzoo.data.base import Data
from tfzoo.data.builders.files import RawFile, cache_dir, fetch, local
from tfzoo.data.problems.node import node_data
from tfzoo.data.registry import DATASETS
from tfzoo.data.sampling.sampled import FULL_BATCH_NODES, sampled
from tfzoo.data.sampling.stored import stored_node_data
from tfzoo.data.splits import Split
from tfzoo.errors import InputError, local_path

FORMAT_VERSION = 1
_CHUNK_ROWS = 2**17


def _load(data_dir: Any, path: str, directed: bool = False, sampler: Any = "auto") -> Data:
    """`path` is the folder with `raw/` and `split/`, or OGB's zip of it."""
    given = local_path(path)
    if not given.exists():
        raise InputError(f"{given} does not exist.")
    stamps = [
        (str(f), f.stat().st_size, f.stat().st_mtime_ns)
        for f in [given, *sorted(given.rglob("*.csv*"))]
    ]
    key = hashlib.sha256(json.dumps([FORMAT_VERSION, directed, stamps]).encode()).hexdigest()[:16]
    base = cache_dir() / "prepared" / f"ogb-{key}"
    if not _versions.versions(base):
        with _versions.new_version(base) as folder:
            try:
                _prepare(_root(given), folder, directed)
            except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
                raise InputError(f"Cannot read {given} in OGB's layout: {error}") from error
    folder = _versions.versions(base)[-1]
    x, source, target, labels, *parts = (
        np.load(folder / f"{name}.npy", mmap_mode="r")
        for name in ("features", "source", "target", "labels", "train", "valid", "test")
    )
    options: dict[str, Any] = {"credit": "The Open Graph Benchmark's layout (Hu et al. 2020)"}
    if labels.shape[1] == 1:
        labels = np.nan_to_num(labels[:, 0], nan=-1).astype(np.int32)
        options.update(kind="class", names=[str(number) for number in range(labels.max() + 1)])
    if len(x) > FULL_BATCH_NODES:
        return stored_node_data(
            x, source, target, labels, Split(*parts), sampler=sampler, **options
        )
    return sampled(
        node_data(graphs.graph(x, source, target), labels, Split(*parts), **options), sampler
    )


def _root(given: Path) -> Any:
    root: Any = given if given.is_dir() else zipfile.Path(given)
    for folder in (root, *(child for child in root.iterdir() if child.is_dir())):
        if (folder / "raw").exists() and (folder / "split").exists():
            return folder
    raise ValueError("it has no folders raw/ and split/.")


def _chunks(file: Any, dtype: type) -> Any:
    with file.open("rb") as stream:
        options = {"header": None, "dtype": dtype, "chunksize": _CHUNK_ROWS, "compression": "gzip"}
        yield from (chunk.to_numpy() for chunk in pd.read_csv(stream, **options))


def _table(file: Any, dtype: type) -> np.ndarray:
    return np.concatenate(list(_chunks(file, dtype)))


def _prepare(root: Any, folder: Path, directed: bool) -> None:
    raw = root / "raw"
    nodes = int(_table(raw / "num-node-list.csv.gz", np.int64).sum())
    start = 0
    x = None
    for chunk in _chunks(raw / "node-feat.csv.gz", np.float32):
        if x is None:
            x = np.lib.format.open_memmap(
                folder / "features.npy", "w+", np.float32, (nodes, chunk.shape[1])
            )
        if not np.isfinite(chunk).all():
            raise ValueError("node-feat.csv.gz has a value that is not finite.")
        x[start : start + len(chunk)] = chunk
        start = start + len(chunk)
    if x is None or start != nodes:
        raise ValueError(f"node-feat.csv.gz has {start} rows for {nodes} nodes.")
    x.flush()
    ends = (
        graphs.node_numbers("edge.csv.gz", end, nodes).numpy()
        for end in _table(raw / "edge.csv.gz", np.int32).T
    )
    source, target = graphs.distinct_edges(*ends, undirected=not directed)
    arrays = {
        "source": source,
        "target": target,
        "labels": _table(raw / "node-label.csv.gz", np.float32),
    }
    split = min((child for child in (root / "split").iterdir() if child.is_dir()), key=str)
    arrays |= {
        part: _table(split / f"{part}.csv.gz", np.int32)[:, 0]
        for part in ("train", "valid", "test")
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def _published(name: str, data_dir: Any, directed: bool = False, sampler: Any = "auto") -> Data:
    file = RawFile(f"ogb/{name}.zip", f"https://snap.stanford.edu/ogb/data/nodeproppred/{name}.zip")
    path = (
        local(f"ogbn_{name}", data_dir) or local(f"ogb/{name}", data_dir) or fetch(file, data_dir)
    )
    return _load(data_dir, str(path), directed, sampler)


DATASETS["ogb"] = _load
for _name in ("arxiv", "products"):
    DATASETS[f"ogbn-{_name}"] = functools.partial(_published, _name)
