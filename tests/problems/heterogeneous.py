import numpy as np
import scipy.sparse

from tests.problems import Problem
from tests.problems.nodes import communities, seed_row
from tfzoo.data.problems.completion import triple_data
from tfzoo.data.problems.heterogeneous import heterogeneous_data
from tfzoo.graphs.heterogeneous import heterogeneous_graph
from tfzoo.graphs.triples import with_questions


def library(papers=30, seed=0):
    """A graph and its papers' topics, which their noisy features show less than their venues do."""
    rng = np.random.default_rng(seed)
    topic, paper = np.arange(papers) % 3, np.arange(papers)
    words = np.eye(3, 5)[topic] + rng.normal(0, 1, (papers, 5))
    nodes = {
        "paper": scipy.sparse.csr_array(words * (words > 0)),
        "author": {"age": rng.normal(size=9)},
        "venue": {"id": ["ants", "bees", "cats"]},
    }
    written = np.tile(paper, 2)
    edges = {
        "writes": (
            "author",
            topic[written] + 3 * rng.integers(3, size=2 * papers),
            "paper",
            written,
        ),
        "appears_in": ("paper", paper, "venue", topic),
        "cites": ("paper", rng.integers(papers, size=papers), "paper", paper),
    }
    return heterogeneous_graph(nodes, edges), topic


def library_problem():
    return heterogeneous_data(*library(), "paper")


def numbered_relations_problem():
    x, source, target, group = communities()
    edges = ("nodes", source, "nodes", target, {"relation": group[source]})
    graph = heterogeneous_graph({"nodes": len(x)}, {"edges": edges})
    return heterogeneous_data(graph, group, "nodes", relations={"edges": ["a", "b", "c"]})


def facts(size=12):
    """Triples on a ring, where the relations follow from one another."""
    steps = {"next": 1, "previous": -1, "after next": 2, "opposite": size // 2}
    return np.array(
        [
            (f"{n:03}", name, f"{(n + by) % size:03}")
            for name, by in steps.items()
            for n in range(size)
        ]
    )


_SMALL = {"units": 8}

PROBLEMS = {
    "library": Problem(
        library_problem, dict.fromkeys(["rgcn", "han", "hgt", "hetero"], _SMALL), row=seed_row
    ),
    "numbered_relations": Problem(numbered_relations_problem, {"rgcn": _SMALL}, row=seed_row),
    "completion": Problem(
        lambda: triple_data([facts()]),
        {"rgcn": {**_SMALL, "negatives": 4}},
        request=lambda data: with_questions(data.graph, [3, 0, 3], [0, 5, 7]),
        row=lambda data: with_questions(data.graph, [2], [1]),
    ),
}
