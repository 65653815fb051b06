"""Tables of sensor readings over time, for forecasting."""

from tfzoo.data.formats import flags
from tfzoo.data.formats.base import FORMATS, Flag, Format

FORMATS["readings"] = Format(
    file=Flag("readings", "A table of sensor readings over time, for forecasting.", "file"),
    reader=f"{__name__}.sensor_readings:from_readings",
    predictor=f"{__name__}.sensor_readings:predict_readings",
    flags=(flags.EDGES,),
    training_flags=(
        flags.SOURCE,
        flags.TARGET,
        flags.WEIGHT,
        flags.DIRECTED,
        flags.IGNORE,
        Flag("steps", "With --readings: time steps to read.", "int"),
        Flag("horizon", "With --readings: steps to forecast.", "int"),
    ),
    defaults={
        "model": {"name": "stgcn"},
        "train": {"epochs": 20, "patience": 8, "schedule": "cosine", "clip_norm": 5.0},
    },
)
