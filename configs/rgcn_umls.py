"""An RGCN encoder with a ComplEx decoder on UMLS."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "mrr",
    "protocol": "public split, filtered, heads and tails",
    "published": "0.94 (ConvE, Dettmers et al. 2018)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "umls"},
        model={"name": "rgcn", "units": 64, "dropout": 0.3, "decoder_dropout": 0.3},
        train={"epochs": 60, "validate_every": 5, "schedule": "cosine", "learning_rate": 0.005},
    )
