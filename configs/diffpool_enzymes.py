"""DiffPool on ENZYMES with its attributes, and the folds of Errica et al. 2020."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "3 of the 10 stored folds, epoch chosen on a validation part",
    "runs": 3,
    "published": "",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "enzymes", "batch_size": 64},
        model={"name": "diffpool", "units": 64, "clusters": [8], "head_dropout": 0.5},
        train={
            "epochs": 80,
            "learning_rate": 0.003,
            "schedule": "cosine",
            "threads": 1,
            "monitor": "accuracy",
        },
    )
