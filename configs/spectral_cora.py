"""Convolutions on Cora's smoothest eigenvectors, after Bruna et al. 2014."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {"metric": "accuracy", "protocol": "public split", "published": ""}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "cora", "fourier_basis": 512},
        model={
            "name": "spectral",
            "units": 32,
            "input_norm": "l1",
            "input_dropout": 0.5,
            "dropout": 0.5,
        },
        train={"epochs": 200, "learning_rate": 0.01, "weight_decay": 0.0005, "monitor": "accuracy"},
    )
