"""Link prediction on Cora, with the split sizes of Kipf and Welling 2016."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "auc",
    "protocol": "85 / 5 / 10 % of the edges",
    "published": "91.4 (VGAE, Kipf and Welling 2016)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "cora", "link": {"validation": 0.05, "test": 0.1, "rounds": 8}},
        model={
            "name": "gcn",
            "units": 64,
            "decoder": "dot",
            "input_norm": "l2",
            "input_dropout": 0.5,
        },
        train={"epochs": 50, "validate_every": 2},
    )
