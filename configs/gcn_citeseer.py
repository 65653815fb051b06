"""GCN on CiteSeer, after Kipf and Welling 2017."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "public split",
    "published": "70.3 (Kipf and Welling 2017)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "citeseer"},
        model={
            "name": "gcn",
            "units": 64,
            "input_norm": "l1",
            "input_dropout": 0.5,
            "dropout": 0.5,
        },
        train={"epochs": 200, "learning_rate": 0.01, "weight_decay": 0.0005, "monitor": "accuracy"},
    )
