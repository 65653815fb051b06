"""A user's own tables of nodes and edges: reading, encoding and writing them."""

from tfzoo.data.formats import flags
from tfzoo.data.formats.base import FORMATS, Flag, Format

# Of how tables are read, split and encoded. A model keeps the one that it was trained with.
FORMAT_VERSION = 2

FORMATS["tables"] = Format(
    file=flags.EDGES,
    reader=f"{__name__}.loading:read_quietly",
    predictor=f"{__name__}.predicting:predict_tables",
    flags=(
        Flag("nodes", "A file with a row a node; or several: type=FILE,type=FILE.", "file"),
        Flag("id", "The nodes' id column; by default `id` or the like, or the first."),
        flags.SOURCE,
        flags.TARGET,
        flags.WEIGHT,
        Flag("graph_id", "The nodes' column that tells separate graphs apart."),
    ),
    training_flags=(
        flags.LABEL,
        flags.KIND,
        flags.DIRECTED,
        flags.IGNORE,
        flags.SPLIT,
        flags.TIME,
        flags.KNOWN_AFTER,
        flags.TASK,
        flags.CLASS_WEIGHT,
        flags.SAMPLE_WEIGHT,
        flags.ESTIMATE,
        Flag("known_labels", "Read the labels of neighbours; by default where safe.", "bool"),
        flags.UNLABELLED,
    ),
    prediction_flags=(
        Flag("pairs", "For edge and link models, the pairs to score.", "file"),
        Flag("only_unlabelled", "Leave out nodes that have a label.", "bool"),
        Flag("allow_unknown", "Predict even if a column is now nearly all unknown.", "bool"),
    ),
    defaults={
        "data": {"sampler": "auto"},
        "train": {
            "epochs": 10_000,
            "schedule": "plateau",
            "validate_every": None,
            "baseline": True,
        },
    },
    format_1_defaults={"data": {"sampler": "auto"}, "train": {"epochs": 300, "baseline": True}},
    path_argument="edges",
    format_1_options={"format_version": 1},
)
