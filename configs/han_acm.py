"""HAN on ACM, after Wang et al. 2019."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "macro_f1",
    "protocol": "HeCo's split, 20 labels a class",
    "published": "89.4 (Wang et al. 2019, on another version of ACM)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "acm"},
        model={
            "name": "han",
            "input_norm": "l2",
            "input_dropout": 0.8,
            "dropout": 0.6,
            "attention_dropout": 0.6,
        },
        train={
            "epochs": 200,
            "patience": 50,
            "monitor": "macro_f1",
            "learning_rate": 0.01,
            "weight_decay": 0.001,
        },
    )
