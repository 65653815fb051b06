"""Tables of sensor readings over time, for forecasting."""

from tfzoo.data.formats import flags
from tfzoo.data.formats.base import FORMATS, Flag, Format

FORMATS["readings"] = Format(
    file=Flag("readings", "A table of sensor readings over time, for forecasting.", "file"),
    reader=f"{__name__}.sensor_readings:from_readings",
    predictor=f"{__name__}.sensor_readings:predict_readings",
    flags=(
        flags.EDGES,
        flags.TIME,
        Flag("time_format", "How the times are written, such as %d/%m/%Y."),
        Flag("sensor", "With --readings: a long table's column of sensors."),
        Flag("value", "With --readings: a long table's column to forecast."),
    ),
    training_flags=(
        flags.SOURCE,
        flags.TARGET,
        flags.WEIGHT,
        flags.DIRECTED,
        flags.IGNORE,
        Flag("steps", "With --readings: time steps to read.", "int"),
        Flag("horizon", "With --readings: steps to forecast.", "int"),
        Flag("interval", "With --readings: average them within steps of this length, as 15min."),
        Flag("missing", "With --readings: a reading that means none, such as 0.", "float"),
        Flag("distance", "With --readings: the edges' column of distances."),
        Flag("matrix", "With --readings: --edges is a square matrix of weights, or of distances."),
        Flag("drop_unknown", "With --readings: drop the edges of sensors that have none.", "bool"),
    ),
    defaults={
        "model": {"name": "stgcn"},
        "train": {
            "epochs": 10_000,
            "patience": 6,
            "schedule": "plateau",
            "clip_norm": 5.0,
            "baseline": True,
        },
    },
    format_1_defaults={
        "train": {"epochs": 20, "patience": 8, "schedule": "cosine", "clip_norm": 5.0}
    },
    format_1_options={"time_zones": False},
)
