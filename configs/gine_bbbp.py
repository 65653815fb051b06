"""GINE on BBBP: which molecules with unseen scaffolds reach the brain."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "auc",
    "protocol": "DeepChem's scaffold split",
    "runs": 3,
    "published": "63 (GCN) and 68 (GAT), DGL-LifeSci",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "bbbp", "batch_size": 128},
        model={"name": "gine", "units": 64, "depth": 3, "head_dropout": 0.5},
        train={
            "epochs": 40,
            "learning_rate": 0.002,
            "schedule": "cosine",
            "monitor": "auc",
            "threads": 1,
        },
    )
