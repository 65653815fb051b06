"""GCN with linear residuals on Tolokers, in the manner of Luo, Shi and Wu 2024."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "auc",
    "protocol": "3 of the 10 splits of Platonov et al. 2023",
    "published": "83.6 (GCN, Platonov et al. 2023)",
    "runs": 3,
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "tolokers"},
        model={
            "name": "gcn",
            "units": 64,
            "depth": 4,
            "norm": "batch",
            "skip": "linear",
            "dropout": 0.2,
        },
        train={
            "epochs": 500,
            "learning_rate": 0.01,
            "weight_decay": 0.0,
            "monitor": "auc",
            "validate_every": 5,
        },
    )
