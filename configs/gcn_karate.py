"""GCN on the karate club: a few seconds, and no download."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "11 / 8 / 15 members", "published": None}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "karate"},
        model={"name": "gcn", "units": 16},
        train={"epochs": 50, "monitor": "loss"},
    )
