"""Graphs, drawn."""

from typing import Any

import networkx as nx
import numpy as np
import tensorflow_gnn as tfgnn
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tfzoo import graphs
from tfzoo.errors import InputError
from tfzoo.evaluation.plots.canvas import figure, literal, scatter

# The layout takes time in the square of this.
MAX_NODES = 3000
_FOR, _AGAINST = "#1a9850", "#d73027"


def graph(graph: tfgnn.GraphTensor, colours: Any = None, names: Any = None) -> Figure:
    """A graph of up to 3,000 nodes, each with a class or number for its colour, and a name.

    Args:
      graph: With one node set and one edge set.
      colours: `[nodes]` classes or numbers.
      names: `[nodes]` texts.
    """
    nodes, edges = graphs.only_sets(graph, "This picture")
    count = int(graph.node_sets[nodes].total_size)
    links = graph.edge_sets[edges].adjacency
    if count > MAX_NODES:
        raise InputError(f"A picture holds up to {MAX_NODES:,} nodes, not {count:,}.")
    pairs = np.stack([links.source, links.target], axis=1)
    network = nx.empty_graph(count)
    network.add_edges_from(pairs.tolist())
    points = np.array(list(nx.spring_layout(network, seed=0).values()))
    result, (axes,) = figure(size=(7, 5.5))
    axes.add_collection(LineCollection(list(points[pairs]), colors="0.75", linewidths=0.6))
    scatter(axes, points, colours, s=np.clip(8000 / count, 6, 260))
    for point, name in zip(points, () if names is None else names, strict=False):
        axes.text(*point, literal(name, 14), ha="center", va="center", fontsize=8)
    return result


def explanation(explained: Any, edges: int = 20, features: int = 10) -> Figure:
    """An `Explanation`: the edges that matter most, around its node, and the features that do.

    Args:
      explained: From `explain`.
      edges: At most so many are drawn.
      features: At most so many are listed.
    """
    shown = explained.edges.head(edges)
    network = nx.DiGraph()
    network.add_nodes_from(explained.nodes)
    network.add_edges_from(zip(shown["source"], shown["target"], strict=True))
    places = nx.kamada_kawai_layout(network.to_undirected()) if len(network) else {}
    has_attention = bool(len(explained.attention))
    result, (*panels, bars) = figure(2 + has_attention, (5.5, 5))
    result.suptitle(literal(explained.title(), 90))

    def draw(axes: Any, title: str, values: dict[tuple, float], colours: Any) -> None:
        largest = max(map(abs, values.values()), default=0) or 1
        for (source, target), value in values.items():
            style = {"lw": 0.4 + 4 * abs(value) / largest, "color": colours(value)}
            style.update(arrowstyle="-|>", shrinkA=9, shrinkB=9, connectionstyle="arc3,rad=0.12")
            axes.annotate("", places[target], places[source], arrowprops=style, zorder=1)
        for node, place in places.items():
            box = {
                "boxstyle": "round",
                "ec": "0.5",
                "fc": "gold" if node in explained.nodes else "white",
            }
            axes.text(*place, literal(node, 12), ha="center", va="center", fontsize=8, bbox=box)
        axes.set(title=title, xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
        axes.set_axis_off()

    def by_sign(value: float) -> str:
        return _FOR if value > 0 else _AGAINST

    importance = shown.groupby(["source", "target"])["importance"].sum()
    draw(panels[0], "Edge importance", importance.to_dict(), by_sign)
    keys = [Line2D([], [], color=colour, lw=3) for colour in (_FOR, _AGAINST)]
    panels[0].legend(keys, ["for", "against"], loc="lower left", frameon=False)
    if has_attention:
        weights = explained.attention.groupby(["source", "target"])["attention"].mean()
        drawn = {pair: value for pair, value in weights.items() if network.has_edge(*pair)}
        draw(panels[1], "Attention, mean of heads and layers", drawn, lambda _: "#4575b4")
    top = explained.features.head(features)[::-1]
    bars.barh(range(len(top)), top["importance"], color=[by_sign(v) for v in top["importance"]])
    bars.set_yticks(range(len(top)), [literal(name, 24) for name in top["feature"]])
    bars.axvline(0, color="0.3", lw=0.8)
    bars.set(title="Feature importance", xlabel="gradient x input")
    return result
