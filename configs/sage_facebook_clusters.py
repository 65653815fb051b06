"""GraphSAGE on the Facebook page graph, a few clusters at a time."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "random 60 / 20 / 20 %", "published": None, "runs": 3}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "facebook", "sampler": {"name": "clusters", "batch_size": 2048}},
        model={"name": "sage", "units": 64, "depth": 3, "input_norm": "l2", "input_dropout": 0.4},
        train={"epochs": 30, "learning_rate": 0.01, "weight_decay": 1e-5, "monitor": "accuracy"},
    )
