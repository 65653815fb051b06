"""Unsupervised GraphSAGE on Cora, after Hamilton et al. 2017, judged by a linear probe."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "linear probe, public split", "published": None}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "cora", "unsupervised": {"walk_length": 5, "negatives": 2}},
        model={
            "name": "sage",
            "units": 256,
            "embedding_units": 128,
            "input_dropout": 0.8,
            "dropout": 0.2,
            "edge_dropout": 0.4,
        },
        train={"epochs": 200, "validate_every": 10, "learning_rate": 0.003},
    )
