"""Unsupervised GraphSAGE on Cora, after Hamilton et al. 2017, judged by a linear probe."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "linear probe, public split", "published": None}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "cora", "unsupervised": {"walk_length": 5, "negatives": 5}},
        model={"name": "sage", "units": 64, "input_dropout": 0.5},
        train={"epochs": 100, "validate_every": 10},
    )
