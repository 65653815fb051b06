"""Hierarchical SAGPool on PROTEINS, after Lee, Lee and Kang 2019."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 stored folds, epoch chosen on a validation part",
    "published": "71.9 (Lee, Lee and Kang 2019, on random splits)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "proteins", "attributes": False, "batch_size": 128},
        model={"name": "sagpool", "units": 64, "head_dropout": 0.5},
        train={
            "epochs": 100,
            "learning_rate": 0.005,
            "schedule": "cosine",
            "monitor": "loss",
            "onednn": False,
            "threads": 1,
        },
    )
