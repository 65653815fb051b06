"""The TU collection: any of its sets by name, and a user's own in its format."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data import tu_format
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.collection import BATCH_SIZE, GraphData, answer_in_batches, graph_data
from tfzoo.data.files import RawFile, fetch, github, local, pinned
from tfzoo.data.folds import k_fold, read_folds
from tfzoo.data.labels import is_labelled
from tfzoo.data.registry import DATASETS, FAMILIES, PREDICTORS, Loader
from tfzoo.data.splits import Split
from tfzoo.data.tables.encoders import fit_step
from tfzoo.data.tables.writing import prediction_frame
from tfzoo.data.tu_format import ATTRIBUTES, LABELS
from tfzoo.errors import InputError, check_choice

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
# Nodes without states get their degree, one-hot up to here.
_MAX_DEGREE = 63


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
    name: str | None,
    data_dir: Any,
    path: str | Path | None = None,
    *,
    fold: int = 0,
    folds: int | None = None,
    attributes: bool = True,
    batch_size: int = BATCH_SIZE,
    seed: int = 0,
) -> GraphData:
    """A set by its name, or else the one at `path`.

    Args:
      name: As the collection spells it.
      data_dir: Holds `tu/NAME.zip` or the folder `tu/NAME`, and `tu_splits`.
      path: A zip or a folder.
      fold: Which one is the test part.
      folds: How many to draw. By default, those of Errica et al. 2020 if there are any, else 10.
      attributes: Whether to read real-valued attributes beside the labels of nodes and edges.
      batch_size: Graphs in a step.
      seed: For drawn folds.
    """
    if (name is None) == (path is None):
        raise InputError('Give a TU set either by its name, or as "tu" with a path.')
    raw = TU(name, data_dir).load() if name else tu_format.read_tu(Path(str(path)).expanduser())
    labels, kind = _targets(raw, name or path)
    credit = "; ".join(filter(None, [_CREDITS.get(name or ""), name and TU.CREDIT]))
    if folds is None and name in _STORED_FOLDS:
        stored = _stored_folds(str(name), data_dir, len(labels))
        check_choice("fold", fold, range(len(stored)))
        split, folds, credit = stored[fold], len(stored), f"{credit}; folds by Errica et al. 2020"
    else:
        rows, folds = np.flatnonzero(is_labelled(labels)), 10 if folds is None else folds
        split = k_fold(rows, fold, folds, classes=labels if kind == "class" else None, seed=seed)

    sets = {**raw.node_sets, **raw.edge_sets}
    layouts = {key: tu_format.layout_of(piece, attributes) for key, piece in sets.items()}
    graph = tu_format.with_states(raw, layouts)
    described: dict[str, Any] = {
        "transforms": _steps(graph, layouts, split),
        "details": {"tu": layouts},
    }
    data = graph_data(
        graph, labels, split, kind=kind, batch_size=batch_size, credit=credit, **described
    )
    return dataclasses.replace(data, folds=folds, ids=np.arange(1, len(labels) + 1))


def _targets(raw: tfgnn.GraphTensor, source: object) -> tuple[np.ndarray, str | None]:
    features = raw.context.features
    if LABELS in features and features[LABELS].shape[1] == 1:
        return features[LABELS].numpy()[:, 0], "class"
    if LABELS in features:
        return features[LABELS].numpy(), None
    if ATTRIBUTES in features:
        return features[ATTRIBUTES].numpy(), "values"
    raise InputError(f"{source} has neither graph_labels nor graph_attributes to learn.")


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


def _steps(graph: tfgnn.GraphTensor, layouts: Mapping[str, Any], split: Split) -> tuple[dict, ...]:
    """Scales attributes by the training graphs, and gives nodes without states their degree."""
    seen, steps = graphs.GraphCollection(graph).take(split.train), []
    for role, name in (("node_set", graphs.NODES), ("edge_set", graphs.EDGES)):
        x = {**seen.node_sets, **seen.edge_sets}[name].features.get(tfgnn.HIDDEN_STATE)
        if layouts[name][ATTRIBUTES] and x is not None:
            fitted = fit_step({tfgnn.HIDDEN_STATE: x}, {})
            steps.append({"name": "encode_columns", role: name, **fitted})
    if not graphs.has_states(graph.node_sets[graphs.NODES]):
        highest = int(graphs.adjacency(seen, graphs.EDGES).in_degree().numpy().max())
        steps.append({"name": "degree", "max_degree": min(max(highest, 1), _MAX_DEGREE)})
    return tuple(steps)


def _by_name(name: str, data_dir: Any) -> Loader | None:
    """Names that are in the data folder, have a capital, or begin with "tu/"."""
    stem, folder = name.removeprefix("tu/"), local("tu", data_dir)
    own = [path.name.removesuffix(".zip") for path in folder.iterdir()] if folder else []
    spelt = {_plain(known): known for known in (*_CREDITS, *own)}.get(_plain(stem))
    if spelt or (re.fullmatch(r"\w[\w.+-]*", stem) and (stem != name or stem != stem.lower())):
        return functools.partial(_load, spelt or stem)
    return None


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")


def _predict(spec: graphs.DataSpec, answer: Callable[..., Any], path: str | Path) -> pd.DataFrame:
    if "tu" not in spec.details:
        raise InputError("This model was not trained on a TU data set.")
    graph = tu_format.with_states(tu_format.read_tu(Path(path).expanduser()), spec.details["tu"])
    ids = {"graph": np.arange(1, int(graph.num_components) + 1)}
    return prediction_frame(spec.target, answer_in_batches(answer, graph), ids)


DATASETS["tu"], PREDICTORS["tu"] = functools.partial(_load, None), _predict
DATASETS.update({_plain(name): functools.partial(_load, name) for name in _CREDITS})
FAMILIES.append(_by_name)
