"""GIN on IMDB-BINARY, from degrees, with the folds of Errica et al. 2020."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "10 stored folds, epoch chosen on a validation part",
    "published": "71.2 (Errica et al. 2020)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "imdb_binary", "batch_size": 128},
        model={"name": "gin", "units": 32, "depth": 2, "head_dropout": 0.5},
        train={
            "epochs": 50,
            "learning_rate": 0.005,
            "schedule": "cosine",
            "threads": 1,
            "monitor": "accuracy",
        },
    )
