"""The TU collection: any of its sets by name."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow_gnn as tfgnn

from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, fetch, github, local, pinned
from tfzoo.data.folds import read_folds
from tfzoo.data.formats.tu import tu_format
from tfzoo.data.formats.tu.loading import tu_data
from tfzoo.data.problems.graph import BATCH_SIZE, GraphData
from tfzoo.data.registry import DATASETS, FAMILIES, Loader
from tfzoo.data.splits import Split
from tfzoo.errors import InputError

_CREDITS = {
    "MUTAG": "Debnath et al. 1991",
    "PROTEINS": "Dobson and Doig 2003; Borgwardt et al. 2005",
    "ENZYMES": "Schomburg et al. 2004; Borgwardt et al. 2005",
    "NCI1": "Wale and Karypis 2006; Shervashidze et al. 2011",
    "IMDB-BINARY": "Yanardag and Vishwanathan 2015",
}
_STORED_FOLDS = {
    "ENZYMES": "CHEMICAL/ENZYMES",
    "NCI1": "CHEMICAL/NCI1",
    "PROTEINS": "CHEMICAL/PROTEINS_full",
    "PROTEINS_full": "CHEMICAL/PROTEINS_full",
    "IMDB-BINARY": "COLLABORATIVE_DEGREE/IMDB-BINARY",
}


class TU(GraphBuilder):
    """Graphs with the "labels" and "attributes" of `tu_format.read_tu`."""

    CREDIT = "TUDataset, Morris et al. 2020"

    def files(self) -> Mapping[str, RawFile]:
        archive = f"{self.dataset}.zip"
        url = f"https://www.chrsmrrs.com/graphkerneldatasets/{archive}"
        if self.dataset in _CREDITS:
            url = github("bknyaz/graph_nn", "72eaa1c", f"data/{archive}")
        return {"graphs": pinned(f"tu/{archive}", url)}

    def locate(self, file: RawFile, raw_dir: Any) -> Path:
        own = local(file.path, raw_dir) or local(f"tu/{self.dataset}", raw_dir)
        return own or fetch(file, raw_dir)

    def read(self) -> tfgnn.GraphTensor:
        return tu_format.read_tu(self.paths["graphs"])


def _load(
    name: str,
    data_dir: Any,
    *,
    fold: int = 0,
    folds: int | None = None,
    attributes: bool = True,
    batch_size: int = BATCH_SIZE,
    seed: int = 0,
) -> GraphData:
    """As `from_tu`, with the folds of Errica et al. 2020 by default where there are any."""
    raw = TU(name, data_dir).load()
    credit = "; ".join(filter(None, [_CREDITS.get(name), TU.CREDIT]))
    chosen: int | list[Split] = 10 if folds is None else folds
    if folds is None and name in _STORED_FOLDS:
        chosen = _stored_folds(name, data_dir, int(raw.num_components))
        credit += "; folds by Errica et al. 2020"
    return tu_data(raw, name, fold, chosen, attributes, batch_size, seed, credit)


def _stored_folds(name: str, data_dir: Any, count: int) -> list[Split]:
    place = f"data_splits/{_STORED_FOLDS[name]}_splits.json"
    url = github("diningphil/gnn-comparison", "c524e97", place)
    try:
        path = fetch(pinned(f"tu_splits/{Path(place).name}", url), data_dir)
    except InputError as error:
        raise InputError(f"{error} Or draw folds instead, with the option folds=10.") from error
    stored = read_folds(path)
    if any(sum(map(len, vars(split).values())) != count for split in stored):
        raise InputError(
            f"The folds in {path} are for another {name} than this one of {count:,} graphs. "
            "Draw folds instead, with the option folds=10."
        )
    return stored


def _by_name(name: str, data_dir: Any) -> Loader | None:
    """Names that are in the data folder, have a capital, or begin with "tu/"."""
    stem = name.removeprefix("tu/")
    folder = local("tu", data_dir)
    own = [path.name.removesuffix(".zip") for path in folder.iterdir()] if folder else []
    spelt = {_plain(known): known for known in (*_CREDITS, *own)}.get(_plain(stem))
    if spelt or (re.fullmatch(r"\w[\w.+-]*", stem) and (stem != name or stem != stem.lower())):
        return functools.partial(_load, spelt or stem)
    return None


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")


DATASETS.update({_plain(name): functools.partial(_load, name) for name in _CREDITS})
FAMILIES.append(_by_name)
