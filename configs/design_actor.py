"""A point of the design space for Actor, where neighbours seldom share a class."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 splits of Pei et al. 2020",
    "published": "34.2 (GraphSAGE) and about 36.5 (MLP), Yan et al. 2021",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "actor"},
        model={
            "name": "general",
            "units": 64,
            "pre_layers": 1,
            "depth": 1,
            "skip": "concat",
        },
        train={"epochs": 200, "monitor": "accuracy"},
    )
