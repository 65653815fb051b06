"""GAT on CiteSeer, after Veličković et al. 2018."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "public split",
    "published": "72.5 (Veličković et al. 2018)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "citeseer"},
        model={
            "name": "gat",
            "units": 64,
            "input_norm": "l1",
            "input_dropout": 0.6,
            "dropout": 0.6,
            "attention_dropout": 0.6,
        },
        train={
            "epochs": 400,
            "patience": 100,
            "learning_rate": 0.005,
            "weight_decay": 0.0005,
            "monitor": "accuracy",
        },
    )
