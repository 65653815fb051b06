"""HGT on ACM, after Hu et al. 2020."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "macro_f1",
    "protocol": "HeCo's split, 20 labels a class",
    "published": "",
    "runs": 5,
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "acm"},
        model={"name": "hgt", "units": 32, "input_norm": "l2"},
        train={
            "epochs": 60,
            "patience": 20,
            "monitor": "macro_f1",
            "learning_rate": 0.005,
            "weight_decay": 0.001,
        },
    )
