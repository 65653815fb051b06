"""GIN on MUTAG, after Xu et al. 2019."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 drawn folds, epoch chosen on a validation part",
    "published": "89.4 (Xu et al. 2019, epoch chosen on the test folds)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "mutag", "batch_size": 32},
        model={"name": "gin", "units": 32, "depth": 4, "head_dropout": 0.5},
        train={
            "epochs": 100,
            "learning_rate": 0.005,
            "schedule": "cosine",
            "monitor": "loss",
            "threads": 1,
        },
    )
