"""GIN on NCI1, with the folds of Errica et al. 2020."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 stored folds, epoch chosen on a validation part",
    "published": "80.0 (Errica et al. 2020)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "nci1", "batch_size": 128},
        model={"name": "gin", "units": 64, "depth": 4, "head_dropout": 0.5},
        train={
            "epochs": 160,
            "learning_rate": 0.005,
            "schedule": "cosine",
            "threads": 1,
            "monitor": "accuracy",
        },
    )
