"""GCN on the karate club: a few seconds, and no download."""

from ml_collections import ConfigDict

from tfzoo.training import recipe


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "karate"},
        model={"name": "gcn", "units": 16},
        train={"epochs": 50},
    )
