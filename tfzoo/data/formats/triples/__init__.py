"""Files of (head, relation, tail), for knowledge-graph completion."""

from tfzoo.data.formats.base import FORMATS, Flag, Format

FORMATS["triples"] = Format(
    file=Flag("triples", "A file of head, relation and tail, to complete.", "file"),
    reader=f"{__name__}.loading:read_path",
    predictor=f"{__name__}.loading:predict_triples",
    flags=(
        Flag("columns", "With --triples: their order, such as head,tail,relation, or names."),
        Flag("header", "With --triples: the file has one.", "bool"),
    ),
    prediction_flags=(Flag("top", "With --triples: how many answers a question.", "int"),),
    defaults={
        "model": {"name": "rgcn", "units": 64},
        "train": {"epochs": 10_000, "validate_every": 5, "schedule": "plateau", "baseline": True},
    },
    format_1_defaults={"train": {"epochs": 60, "validate_every": 5, "schedule": "cosine"}},
    format_1_options={"transductive": False},
)
