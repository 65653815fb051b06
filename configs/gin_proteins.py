"""GIN on PROTEINS, with the folds of Errica et al. 2020."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 stored folds, epoch chosen on a validation part",
    "published": "73.3 (Errica et al. 2020)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "proteins", "attributes": False, "batch_size": 128},
        model={"name": "gin", "units": 32, "depth": 3, "head_dropout": 0.5},
        train={
            "epochs": 60,
            "learning_rate": 0.005,
            "schedule": "cosine",
            "monitor": "loss",
            "threads": 1,
        },
    )
