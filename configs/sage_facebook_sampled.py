"""GraphSAGE on the Facebook page graph, with sampled neighbours."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "random 60 / 20 / 20 %", "published": None, "runs": 3}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "facebook", "sampler": {"name": "neighbors", "fanouts": [15, 10, 5]}},
        model={"name": "sage", "units": 64, "depth": 3, "input_norm": "l2", "input_dropout": 0.4},
        train={"epochs": 15, "learning_rate": 0.01, "weight_decay": 1e-5, "monitor": "accuracy"},
    )
