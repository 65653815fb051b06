"""GCNII on CiteSeer, after Chen et al. 2020, at half their width and depth."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "public split", "published": "73.4 (Chen et al. 2020)"}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "citeseer"},
        model={
            "name": "gcnii",
            "units": 128,
            "depth": 16,
            "alpha": 0.1,
            "strength": 0.6,
            "input_norm": "l1",
            "input_dropout": 0.7,
            "dropout": 0.7,
        },
        train={
            "epochs": 800,
            "validate_every": 10,
            "monitor": "loss",
            "learning_rate": 0.01,
            "weight_decay": {"*": 0.0005, "backbone.convs.*": 0.01},
        },
    )
