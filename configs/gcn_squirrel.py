"""GCN with linear residuals on the filtered Squirrel, after Luo, Shi and Wu 2024."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 splits of Platonov et al. 2023",
    "published": "45.0 (Luo, Shi and Wu 2024)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "squirrel"},
        model={
            "name": "gcn",
            "units": 256,
            "depth": 4,
            "norm": "batch",
            "skip": "linear",
            "dropout": 0.7,
        },
        train={
            "epochs": 500,
            "learning_rate": 0.01,
            "weight_decay": 0.0005,
            "monitor": "accuracy",
            "validate_every": 2,
            "patience": 150,
        },
    )
