"""RGCN on AIFB, after Schlichtkrull et al. 2018."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "public split; 28 of the 140 training nodes validate",
    "published": "95.8 (Schlichtkrull et al. 2018, on all 140)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "aifb"},
        model={"name": "rgcn", "units": 16, "dropout": 0.0},
        train={"epochs": 50, "learning_rate": 0.01, "weight_decay": 0.0, "monitor": "accuracy"},
    )
