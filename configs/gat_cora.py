"""GAT on Cora, after Veličković et al. 2018."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "public split",
    "published": "83.0 (Veličković et al. 2018)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "cora"},
        model={
            "name": "gat",
            "units": 64,
            "input_norm": "l1",
            "input_dropout": 0.6,
            "dropout": 0.6,
            "attention_dropout": 0.6,
        },
        train={
            "epochs": 300,
            "patience": 100,
            "learning_rate": 0.01,
            "weight_decay": 0.001,
            "monitor": "accuracy",
        },
    )
