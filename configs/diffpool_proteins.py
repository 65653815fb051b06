"""DiffPool on PROTEINS, with the folds of Errica et al. 2020."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 stored folds, epoch chosen on a validation part",
    "published": "73.7 (Errica et al. 2020)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "proteins", "attributes": False, "batch_size": 128},
        model={"name": "diffpool", "units": 32, "clusters": [10], "head_dropout": 0.5},
        train={
            "epochs": 40,
            "learning_rate": 0.003,
            "schedule": "cosine",
            "monitor": "loss",
            "threads": 1,
        },
    )
