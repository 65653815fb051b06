import functools

from tests.problems import Problem
from tests.problems.whole_graphs import graph_problem, shapes
from tfzoo import graphs

PROBLEMS = {
    "edge_features": Problem(
        functools.partial(graph_problem, "values"),
        {
            name: {"units": 8, "depth": 1}
            for name in ("dmpnn", "gated_gcn", "pna", "gps", "transformer")
        },
        request=lambda data: graphs.merge(shapes()[0][:3]),
        row=lambda data: shapes()[0][1],
    )
}
