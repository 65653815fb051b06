"""An RGCN encoder with a ComplEx decoder on WN18RR."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "mrr",
    "protocol": "public split, filtered, heads and tails",
    "published": "",
    "runs": 1,
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "wn18rr"},
        model={"name": "rgcn", "units": 64},
        train={"epochs": 36, "validate_every": 12, "learning_rate": 0.02, "schedule": "cosine"},
    )
