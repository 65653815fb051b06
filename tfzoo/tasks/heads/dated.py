"""Predictions for examples that each see only what lies before their own time."""

from tfzoo.tasks.heads.node import NodeHead
from tfzoo.tasks.registry import TASKS, Task

# The sampler gives each example a node of its own, whether it is about a row or about a pair.
TASKS["dated"] = Task(
    NodeHead,
    outputs="tfzoo.evaluation.dated:schema_file",
    output_files=("schema.csv",),
    reads_rows_alone=True,
    explainable=True,
)
