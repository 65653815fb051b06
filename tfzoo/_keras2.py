"""Makes `tf.keras` mean Keras 2, which TF-GNN needs, whatever was imported before."""

import importlib
import os
import sys


def select() -> None:
    """Imports nothing unless TensorFlow is loaded already."""
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    tensorflow = sys.modules.get("tensorflow")
    if tensorflow is None:
        return
    # TensorFlow may have resolved `tf.keras`, and its import path, to Keras 3 by now.
    keras2 = importlib.import_module("tf_keras.api._v2.keras")
    for name in [name for name in sys.modules if name.startswith("tensorflow.keras.")]:
        del sys.modules[name]
    sys.modules["tensorflow.keras"] = vars(tensorflow)["keras"] = keras2
