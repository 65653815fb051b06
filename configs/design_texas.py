"""A point of the design space for Texas, where neighbours seldom share a class."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 splits of Pei et al. 2020",
    "published": "82.4 (GraphSAGE, Yan et al. 2021)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "texas"},
        model={
            "name": "general",
            "units": 64,
            "pre_layers": 1,
            "depth": 1,
            "skip": "concat",
        },
        train={"epochs": 200, "monitor": "accuracy"},
    )
