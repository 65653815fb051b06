"""HAN on IMDB, after Wang et al. 2019."""

from ml_collections import ConfigDict

from tfzoo.training import recipe

REPORT = {
    "metric": "macro_f1",
    "protocol": "400 / 400 / 3,478 movies",
    "published": "50.0 (Wang et al. 2019, on another version of IMDB)",
}


def get_config() -> ConfigDict:
    return recipe(
        data={"name": "imdb"},
        model={"name": "han", "input_dropout": 0.6, "dropout": 0.6, "attention_dropout": 0.6},
        train={
            "epochs": 200,
            "patience": 50,
            "monitor": "macro_f1",
            "learning_rate": 0.005,
            "weight_decay": 0.001,
        },
    )
