"""tfzoo, through the steps that the data option `augment` names."""

import functools
from collections.abc import Callable

import tfzoo
from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.transforms import MAX_DEGREE, VECTORS, WALK_STEPS, WL_ROUNDS
from tfzoo import graphs

_OPTIONS = {
    "degree": {"max_degree": MAX_DEGREE},
    "random_walk": {"steps": WALK_STEPS},
    "laplacian": {"vectors": VECTORS},
}


def prepared(arrays: Arrays, mode: str, step: str) -> Callable[[], object]:
    graph = tfzoo.graph(arrays["x"], arrays["source"], arrays["target"])
    if len(arrays["sizes"]) > 1:
        graph = graphs.cut_into_graphs(graph, arrays["sizes"])
    if step == "wl_colors":
        return functools.partial(graphs.wl_colors, graph, WL_ROUNDS)
    return functools.partial(graphs.apply_steps, graph, [{"name": step, **_OPTIONS.get(step, {})}])


def transform(arrays: Arrays, mode: str, step: str) -> Work:
    return looped(prepared(arrays, mode, step))
