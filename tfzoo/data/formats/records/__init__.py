"""TFRecord files of TF-GNN examples: a user's own, and those of `tfzoo sample`."""

from tfzoo.data.formats import flags
from tfzoo.data.formats.base import FORMATS, Flag, Format

FORMATS["records"] = Format(
    file=Flag("records", "TFRecords of TF-GNN examples, beside a graph_schema.pbtxt.", "file"),
    reader=f"{__name__}.loading:from_records",
    predictor=f"{__name__}.loading:predict_records",
    training_flags=(
        flags.LABEL,
        flags.KIND,
        flags.CLASS_WEIGHT,
        Flag("schema", "With --records: their GraphSchema, if it is not beside them.", "file"),
        Flag("node_set", "With --records: the node set to predict on."),
        Flag("negative_label", "With --records: a label such as -1 is a class, or unknown."),
    ),
    defaults={"train": {"epochs": 10_000, "patience": 10}},
    format_1_defaults={"train": {"epochs": 50, "patience": 10}},
    format_1_options={"negative_label": "class"},
)
FORMATS["samples"] = Format(
    file=Flag("samples", "The folder that `tfzoo sample` wrote.", "file"),
    reader=f"{__name__}.presampled:from_samples",
    training_flags=(flags.CLASS_WEIGHT,),
    defaults=FORMATS["records"].defaults,
    format_1_defaults=FORMATS["records"].format_1_defaults,
)
