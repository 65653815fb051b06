"""RGCN on ACM."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "macro_f1", "protocol": "HeCo's split, 20 labels a class", "published": ""}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "acm"},
        model={"name": "rgcn", "units": 32, "input_norm": "l2"},
        train={
            "epochs": 100,
            "patience": 25,
            "monitor": "macro_f1",
            "learning_rate": 0.01,
            "weight_decay": 0.001,
        },
    )
