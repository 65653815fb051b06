"""Tables of molecules, written as SMILES."""

from tfzoo.data.formats import flags
from tfzoo.data.formats.base import FORMATS, Flag, Format

FORMATS["smiles"] = Format(
    file=Flag("smiles", "A table with a column of SMILES, for a task on molecules.", "file"),
    reader=f"{__name__}.loading:from_smiles_table",
    predictor=f"{__name__}.loading:predict_molecules",
    training_flags=(
        flags.LABEL,
        flags.KIND,
        flags.SPLIT,
        flags.IGNORE,
        flags.CLASS_WEIGHT,
        flags.SAMPLE_WEIGHT,
        Flag("unlabelled", "What marks a row without a label, such as -1."),
        Flag("features", "With --smiles: further columns to read, with commas.", "list"),
    ),
    prediction_flags=(
        Flag("allow_unknown", "Predict even if a column is now nearly all unknown.", "bool"),
    ),
    defaults={
        "model": {
            "name": "gine",
            "depth": 2,
            "norm": None,
            "dropout": 0.2,
            "readout": "mean+sum+max",
            "head_units": 128,
            "head_dropout": 0.2,
        },
        "train": {
            "epochs": 100,
            "schedule": "cosine",
            "threads": 1,
            "learning_rate": 0.006,
            "weight_decay": 3e-5,
            "baseline": True,
        },
    },
    format_1_options={"version": 1},
)
