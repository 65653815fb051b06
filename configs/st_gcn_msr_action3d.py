"""ST-GCN on MSR Action3D, after Yan, Xiong and Lin 2018, at a size for 290 training sequences.

The settings were chosen with `data.validation_subject` 3 and 9 held out. The recipe trains on all
five training subjects, as the usual protocol does, and keeps its last epoch.
"""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "20 classes; odd subjects train, even ones test; last epoch",
    "published": None,
    "runs": 3,
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "msr_action3d", "validation_subject": None, "augment": 0.15},
        model={"name": "st_gcn", "units": [32, 64, 64], "frames": 24, "kernel_size": 5},
        train={
            "epochs": 100,
            "learning_rate": 0.005,
            "schedule": "cosine",
            "validate_every": 100,
            "monitor": "accuracy",
        },
    )
