"""ST-GCN on MSR Action3D, after Yan, Xiong and Lin 2018, at a size for 230 training sequences."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "accuracy",
    "protocol": "20 classes; subjects 1, 3, 5, 7 train, 9 validates, the even ones test",
    "published": None,
    "runs": 3,
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "msr_action3d", "augment": 0.15},
        model={"name": "st_gcn", "units": [32, 64, 64], "frames": 24, "kernel_size": 5},
        train={
            "epochs": 100,
            "learning_rate": 0.005,
            "schedule": "cosine",
            "validate_every": 10,
            "monitor": "loss",
        },
    )
