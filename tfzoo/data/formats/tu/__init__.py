"""The text files of the TU collection of graphs (Morris et al. 2020)."""

from tfzoo.data.formats import flags
from tfzoo.data.formats.base import FORMATS, Flag, Format

FORMATS["tu"] = Format(
    file=Flag("tu", "A TU data set's zip or folder.", "file"),
    reader=f"{__name__}.loading:from_tu",
    predictor=f"{__name__}.loading:predict_tu",
    training_flags=(flags.CLASS_WEIGHT,),
    defaults={
        "model": {"name": "gin"},
        "train": {
            "epochs": 10_000,
            "schedule": "plateau",
            "threads": 1,
            "learning_rate": 0.005,
            "baseline": True,
        },
    },
    format_1_defaults={
        "train": {"epochs": 100, "schedule": "cosine", "threads": 1, "learning_rate": 0.005}
    },
)
