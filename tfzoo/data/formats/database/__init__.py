"""Whole databases, and dated rows: predicting the future from the past."""

from tfzoo.data.formats import flags
from tfzoo.data.formats.base import FORMATS, Flag, Format

FORMATS["database"] = Format(
    file=Flag(
        "database",
        "A folder of CSV or Parquet files, a SQLite or DuckDB file, or a SQLAlchemy URL.",
        "address",
    ),
    reader=f"{__name__}.loading:read_quietly",
    predictor=f"{__name__}.predicting:predict_database",
    flags=(Flag("rows", "What to predict: an entity's key, a time, and the label.", "file"),),
    training_flags=(
        flags.LABEL,
        flags.KIND,
        flags.TIME,
        flags.KNOWN_AFTER,
        flags.IGNORE,
        flags.SPLIT,
        flags.CLASS_WEIGHT,
        flags.SAMPLE_WEIGHT,
        flags.ESTIMATE,
        flags.UNLABELLED,
        Flag("schema", "A run's schema.csv, corrected: what each column is for.", "file"),
    ),
    defaults={"train": {"epochs": 10_000, "schedule": "plateau", "patience": 10, "baseline": True}},
    path_argument="database",
)
