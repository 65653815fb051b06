"""Predictions for examples that each see only what lies before their own time."""

from tfzoo.tasks.heads.node import NodeHead
from tfzoo.tasks.registry import TASKS, Task

# The sampler gives each example a node of its own, whether it is about a row or about a pair.
TASKS["dated"] = Task(
    NodeHead,
    # An example's tree is two hops deep, and its inputs are many and much alike.
    default_model={
        "name": "tabular",
        "depth": 2,
        "units": 64,
        "dropout": 0.3,
        "input_dropout": 0.3,
        "weight_decay": 0.001,
    },
    outputs="tfzoo.evaluation.dated:schema_file",
    output_files=("schema.csv",),
    reads_rows_alone=True,
    explainable=True,
)
