"""STGCN on one week of Los Angeles traffic, after Yu, Yin and Zhu 2018, at a size for a CPU."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "rmse",
    "protocol": "last 20 % of the time, 12 steps in, steps 1-3 pooled",
    "published": "5.13 (T-GCN, Zhao et al. 2019)",
    "runs": 2,
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "los_loop", "adjacency": "directed", "batch_size": 8},
        model={"name": "stgcn", "depth": 1, "hops": 1, "graph_units": 32},
        train={"epochs": 8, "learning_rate": 0.005, "schedule": "cosine", "clip_norm": 5.0},
    )
