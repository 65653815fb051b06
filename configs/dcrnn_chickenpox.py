"""DCRNN on next week's chickenpox in Hungary's counties."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "rmse",
    "protocol": "last 10 % of the weeks, 1 week ahead, in the file's standardised units",
    "published": None,
    "runs": 3,
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "chickenpox", "steps": 8},
        model={"name": "dcrnn", "units": 16, "hops": 1, "embedding_units": 0},
        train={"epochs": 30, "learning_rate": 0.005, "schedule": "cosine"},
    )
