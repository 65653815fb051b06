"""GINE on ESOL: the solubility of molecules with unseen scaffolds."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "rmse",
    "protocol": "DeepChem's scaffold split",
    "published": "0.86 (GCN, DGL-LifeSci)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "esol", "batch_size": 64},
        model={
            "name": "gine",
            "units": 64,
            "depth": 2,
            "norm": None,
            "dropout": 0.2,
            "readout": "mean+sum+max",
            "head_units": 128,
            "head_dropout": 0.2,
        },
        train={
            "epochs": 100,
            "learning_rate": 0.006,
            "weight_decay": 3e-5,
            "schedule": "cosine",
            "threads": 1,
        },
    )
