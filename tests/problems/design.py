from tests.problems import Problem
from tests.problems.nodes import node_problem, seed_row

_MODELS = {
    "gcnii": {"units": 8, "depth": 3, "edge_dropout": 0.2, "feature_dropout": 0.2},
    "appnp": {"units": 8, "steps": 2},
    "general": {"units": 8},
    "design": {"units": 8},
}
PROBLEMS = {"design": Problem(node_problem, _MODELS, row=seed_row)}
