"""Chebyshev convolutions on Cora, after Defferrard, Bresson and Vandergheynst 2016."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "public split", "published": ""}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "cora"},
        model={
            "name": "cheb",
            "units": 32,
            "order": 2,
            "input_norm": "l1",
            "input_dropout": 0.5,
            "dropout": 0.5,
        },
        train={"epochs": 200, "learning_rate": 0.01, "weight_decay": 0.0005, "monitor": "accuracy"},
    )
