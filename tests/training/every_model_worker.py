"""One of two workers, which take each model through a run. The argument is a folder."""

import functools
import sys
from pathlib import Path

import tfzoo
from tests.problems import problems
from tests.problems.nodes import node_problem
from tests.problems.whole_graphs import graph_problem
from tfzoo import training
from tfzoo.data import DATASETS
from tfzoo.training import strategies

# Recommenders read the whole graph in each step, so they train on one device.
NAMES = sorted(tfzoo.models.entries().keys() - {"lightgcn", "recommender"})


def batched(name):
    """(data, options): a model's own problem if that can be cut into batches, and else graphs."""
    if name == "han":
        # It cannot be sampled.
        return graph_problem(), {"units": 8}
    for problem in (problem for problem in problems().values() if name in problem.models):
        if problem.data.batch_size:
            return problem.data, problem.models[name]
        is_typed = len(problem.data.graph.node_sets) > 1
        if problem.data.spec.task == "node" and (is_typed or name in ("tabular", "ensemble")):
            sampled = tfzoo.data.sampled(problem.data, {"batch_size": 8, "hops": 4})
            return sampled, problem.models[name]
    if name == "sage":
        return tfzoo.data.sampled(node_problem(), {"batch_size": 8}), {"units": 4}
    return graph_problem(), {"units": 8, "depth": 1}


if __name__ == "__main__":
    # A process joins its cluster once, and before any other op.
    strategies.join_cluster = functools.cache(strategies.join_cluster)
    strategies.join_cluster("auto")
    for name in NAMES:
        data, options = batched(name)
        DATASETS["own"] = lambda data_dir, data=data: data
        model = {"name": name, **options}
        config = training.recipe(data={"name": "own"}, model=model, train={"epochs": 1})
        training.run(config, Path(sys.argv[1], name))
