"""networkx graphs, and the files that it reads, as tables of nodes and edges."""

import dataclasses
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np
import pandas as pd

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.formats.tables.building import listed
from tfzoo.data.formats.tables.loading import from_tables
from tfzoo.data.formats.tables.predicting import predict_tables
from tfzoo.data.formats.tables.reading import Source, read_table
from tfzoo.data.formats.tables.targets import split_columns
from tfzoo.data.problems.graph import BATCH_SIZE
from tfzoo.data.problems.node import NodeData
from tfzoo.data.problems.nodes_of_graphs import NodesOfGraphsData
from tfzoo.data.registry import adapt
from tfzoo.data.splits import PARTS, random_split
from tfzoo.errors import InputError, local_path, parameter_names

Networks: TypeAlias = nx.Graph | Sequence[nx.Graph]

# networkx holds many times a file's bytes.
MAX_FILE_BYTES = 256 * 2**20
_KEYS = {"id": "#id", "source": "#source", "target": "#target"}
_GRAPH = "#graph"
_SPLIT = "#split"


def _read_gml(path: Path) -> nx.Graph:
    network = nx.read_gml(path, label=None)
    names = dict(network.nodes(data="label"))
    # GML numbers its nodes, and keeps their names in "label".
    if all(isinstance(name, str) for name in names.values()) and _is_unique(names):
        for _, own in network.nodes(data=True):
            del own["label"]
        return nx.relabel_nodes(network, names)
    return network


def _is_unique(names: Mapping[Any, str]) -> bool:
    return len(set(names.values())) == len(names)


_READERS: dict[str, Callable[[Path], nx.Graph]] = {
    ".graphml": nx.read_graphml,
    ".gml": _read_gml,
    ".gexf": nx.read_gexf,
}


def read_graph(path: str | os.PathLike[str]) -> nx.Graph:
    """The graph in a GraphML, GML or GEXF file, by its suffix.

    Args:
      path: The file.
    """
    path = local_path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path} must end in {', '.join(_READERS)}. For a table, give --edges.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB. Save it as tables, "
            "for --nodes and --edges."
        )
    try:
        return _READERS[path.suffix.lower()](path)
    except (nx.NetworkXException, ParseError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _tables(given: Networks, label: Sequence[str] = ()) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row a node and a row an edge. In a list, nodes repeat their graph's `label` attributes."""
    is_list = not isinstance(given, nx.Graph)
    nodes = []
    edges = []
    for number, member in enumerate(given if is_list else [given]):
        if not isinstance(member, nx.Graph):
            raise InputError(f"Graph {number} is a {type(member).__name__}, not a networkx graph.")
        shared = {_GRAPH: number} if is_list else {}
        whole = {key: value for key, value in member.graph.items() if is_list and key in label}
        on_nodes = {**shared, **whole, **member.graph.get("node_default", {})}
        on_edges = {**shared, **member.graph.get("edge_default", {})}
        nodes += [{"#id": str(node), **on_nodes, **own} for node, own in member.nodes(data=True)]
        edges += [
            {"#source": str(source), "#target": str(target), **on_edges, **own}
            for source, target, own in member.edges(data=True)
        ]
    edge_table = pd.DataFrame(edges, columns=None if edges else ["#source", "#target"])
    if "weight" in edge_table:
        edge_table["weight"] = edge_table["weight"].fillna(1)
    return pd.DataFrame(nodes), edge_table


def _objects(table: pd.DataFrame) -> dict[Any, pd.Series]:
    return {name: cells.dropna() for name, cells in table.items() if cells.dtype == object}


def _is_vector(cells: pd.Series) -> bool:
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        return False
    return cells.map(len).nunique() == 1 and np.asarray(cells.iloc[0]).dtype.kind in "iu"


def from_networkx(
    graph: Networks, label: str | Sequence[str] | None = None, **options: Any
) -> Data:
    """Data whose columns are the attributes of the nodes and edges.

    Labels on the nodes of a list of graphs are trained in mini-batches, and split by graph.

    Args:
      graph: One networkx graph, or a list. Attributes that are dicts are named as left out.
      label: The attribute to predict, or several. In a list, it may be each whole graph's.
      **options: Those of `from_tables`; and `batch_size`, the graphs of a list in one step.

    Example:
      >>> import networkx as nx
      >>> tfzoo.from_networkx(nx.karate_club_graph(), "club", verbose=False).spec.target.names
      ('Mr. Hi', 'Officer')
    """
    is_list = not isinstance(graph, nx.Graph)
    members: list[Any] = list(graph) if is_list else [graph]
    names = [label] if isinstance(label, str) else list(label or ())
    weight_name = [name for name in [options.get("sample_weight")] if isinstance(name, str)]
    nodes, edges = _tables(members if is_list else graph, names + weight_name)
    nested = []
    roles = {}
    for table in (nodes, edges):
        for name, cells in _objects(table).items():
            if any(isinstance(cell, Mapping) for cell in cells):
                nested.append(str(name))
                table[name] = ""
            elif len(cells) == len(table) and _is_vector(cells):
                roles[name] = "vector"
    options["ignore"] = [*listed(options.get("ignore")), *nested]
    options["roles"] = {**roles, **(options.get("roles") or {})}
    options.setdefault("directed", any(member.is_directed() for member in members))
    is_verbose = options.pop("verbose", True)
    if is_list:
        data = _from_list(nodes, edges, label, {**_KEYS, "graph_id": _GRAPH, **options})
    else:
        data = from_tables(nodes, edges, label, verbose=False, **{**_KEYS, **options})
    if nested:
        note = f"Attributes that are dicts are left out: {', '.join(nested)}."
        data = dataclasses.replace(data, notes=(*data.notes, note))
    if is_verbose:
        print(data)
    return data


def _from_list(
    nodes: pd.DataFrame, edges: pd.DataFrame, label: Any, options: dict[str, Any]
) -> Data:
    batch_size = options.pop("batch_size", None)
    later = {key: options.pop(key) for key in options.keys() - parameter_names(from_tables)}
    data = from_tables(nodes, edges, label, verbose=False, **options)
    owner = pd.factorize(nodes[_GRAPH])[0]
    is_several = owner[-1] + 1 >= len(PARTS)
    if isinstance(data, NodeData) and is_several:
        seed = options.pop("seed", 0)
        if not split_columns(read_table(nodes), options.get("split"), (), masks=True):
            labelled = np.unique(owner[data.split.numbers(len(owner)) >= 0])
            parts = random_split(labelled, seed=seed).numbers(owner[-1] + 1)[owner]
            nodes[_SPLIT] = np.array([*PARTS, ""])[parts]
            data = from_tables(nodes, edges, label, verbose=False, **{**options, "split": _SPLIT})
    if isinstance(data, NodeData) and is_several and later.get("sampler") in (None, "auto"):
        fields = {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
        fields["graph"] = graphs.cut_into_graphs(data.graph, np.bincount(owner))
        data = NodesOfGraphsData(**{**fields, "batch_size": BATCH_SIZE})
    if batch_size is not None:
        if data.batch_size is None:
            raise InputError(
                f"This {data.spec.task} task is not trained on mini-batches of graphs."
            )
        data = dataclasses.replace(data, batch_size=batch_size)
    return adapt(data, **later)


def from_graph_file(
    path: str | os.PathLike[str], label: str | Sequence[str] | None = None, **options: Any
) -> Data:
    """`from_networkx` on a GraphML, GML or GEXF file.

    Args:
      path: The file.
      label: The attribute of the nodes or edges to predict, or several.
      **options: Those of `from_tables` that name no table and no key column.
    """
    return from_networkx(read_graph(path), label, verbose=False, **options)


def _file_signature() -> inspect.Signature:
    """So that `load_dataset` knows the options of `from_tables` as the file's own."""
    path = inspect.signature(from_graph_file).parameters["path"]
    settled = {"nodes", "edges", "graph_id", "graph_table", "verbose", "options", *_KEYS}
    shared = inspect.signature(from_tables).parameters.values()
    return inspect.Signature([path, *(own for own in shared if own.name not in settled)])


vars(from_graph_file)["__signature__"] = _file_signature()


def predict_graph(
    spec: graphs.DataSpec,
    answer: Callable[..., Mapping[str, np.ndarray]],
    path: "str | os.PathLike[str] | Networks",
    *,
    pairs: "Source | None" = None,
    only_unlabelled: bool = False,
    allow_unknown: bool = False,
    weight: str | None = None,
) -> pd.DataFrame:
    """A row for each node, graph or pair, under the graph's own names.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a raw graph.
      path: A GraphML, GML or GEXF file, a networkx graph, or a list of those graphs.
      pairs: For edge and link tasks, a table of the pairs to score; by default the edges.
      only_unlabelled: Leaves out the nodes that have a label.
      allow_unknown: Goes on even if an attribute that training knew is now nearly all unknown.
      weight: The edges' attribute of weights, if it has another name than in training.
    """
    given = read_graph(path) if isinstance(path, str | os.PathLike) else path
    layouts = spec.details.get("tables", {}).values()
    by_graph = any("graph" in layout["keys"] for layout in layouts)
    nodes, edges = _tables([given] if by_graph and isinstance(given, nx.Graph) else given)
    keys = {**_KEYS, "graph_id": _GRAPH if _GRAPH in nodes else None, "weight": weight}
    frame = predict_tables(
        spec,
        answer,
        edges,
        nodes=nodes,
        pairs=pairs,
        only_unlabelled=only_unlabelled,
        allow_unknown=allow_unknown,
        **keys,
    )
    return frame.rename(columns={name: name[1:] for name in (*_KEYS.values(), _GRAPH)})
