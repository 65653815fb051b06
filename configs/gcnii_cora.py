"""GCNII on Cora, after Chen et al. 2020, at half their depth."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "public split", "published": "85.5 (Chen et al. 2020)"}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "cora"},
        model={
            "name": "gcnii",
            "units": 64,
            "depth": 32,
            "alpha": 0.1,
            "strength": 0.5,
            "input_norm": "l1",
            "input_dropout": 0.6,
            "dropout": 0.6,
        },
        train={
            "epochs": 800,
            "validate_every": 10,
            "monitor": "loss",
            "learning_rate": 0.01,
            "weight_decay": {"*": 0.0005, "backbone.convs.*": 0.01},
        },
    )
