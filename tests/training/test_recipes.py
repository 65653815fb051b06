import pytest

from tfzoo import evaluation, training
from tfzoo.training import fitting


@pytest.mark.parametrize("name", training.recipe_names())
def test_a_recipe_builds_its_model_on_its_data(name, data_dir):
    config = training.load_config(name)
    data = training.load_data(config, data_dir)
    model = fitting.build_model(config, data)
    assert model.name == config.model.name
    assert model.count_params()


def test_gcn_cora_is_near_the_paper(data_dir):
    config = training.load_config("gcn_cora")
    data = training.load_data(config, data_dir)
    assert evaluation.scores(data, training.fit_model(config, data))["test"]["accuracy"] > 0.79
