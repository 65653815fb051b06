"""GraphSAGE with the mean aggregator on the whole of Cora."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "public split", "published": "83.3 (DGL's example)"}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "cora"},
        model={
            "name": "sage",
            "units": 64,
            "input_norm": "l1",
            "input_dropout": 0.5,
            "dropout": 0.8,
        },
        train={"epochs": 200, "learning_rate": 0.01, "weight_decay": 0.0005, "monitor": "accuracy"},
    )
