"""Settings that hold for a whole process. Launchers choose them; importing tfzoo never does."""

import os
from collections.abc import Mapping
from typing import Any


def configure(train: Mapping[str, Any]) -> None:
    """Call before TensorFlow is imported. Variables that the user has set win."""
    if train.get("onednn") is not None:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(train["onednn"])))
    if train.get("threads"):
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(train["threads"]))
