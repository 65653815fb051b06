"""Every private name of a dependency that tfzoo calls, so that an upgrade has one place to look.

`tests/test_compat.py` calls each, and fails if another module reaches for one.
"""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import tensorflow as tf
from pandas.io.common import get_handle
from tensorflow.python.data.util import structure
from tensorflow.python.framework import kernels
from tensorflow.python.saved_model import save_context
from tensorflow.python.util import _pywrap_util_port

# Private attributes that subclasses of ours read or override, by the class that has them.
INHERITED = {
    "tf_keras.Model": (
        "_build_input_shape",
        "_eval_data_handler",
        "_predict_counter",
        "_test_counter",
        "_train_counter",
        "_validate_and_get_metrics_result",
    ),
    "tensorflow.data.Dataset": ("_inputs",),
    "tensorflow_datasets.core.GeneratorBasedBuilder": ("_as_dataset",),
    "tensorflow_gnn.models.hgt.HGTGraphUpdate": (
        "_do_init_nontrackables",
        "_senders",
        "_receivers",
    ),
}


def in_xla() -> bool:
    """Whether XLA will compile the ops that are being built."""
    return tf.__internal__.get_enclosing_xla_context() is not None


def is_saving() -> bool:
    """Whether a SavedModel is being traced."""
    return save_context.in_save_context()


def has_onednn_kernel(op: str) -> bool:
    """Whether oneDNN is switched on, and this build has a kernel for `op`."""
    return (
        bool(kernels.get_registered_kernels_for_op(op).kernel) and _pywrap_util_port.IsMklEnabled()
    )


def replace_input(op: tf.Operation, position: int, tensor: tf.Tensor) -> None:
    """Rewires an op of a trace."""
    op._update_input(position, tensor)


def replace_control_inputs(op: tf.Operation, others: Iterable[tf.Operation]) -> None:
    """Makes an op of a trace wait for `others` alone."""
    op._remove_all_control_inputs()
    op._add_control_inputs(list(others))


def dataset_components(spec: Any, element: Any) -> list[tf.Tensor]:
    """The flat tensors in which tf.data holds an element."""
    return structure.to_tensor_list(spec, element)


def unbatched(spec: tf.TypeSpec) -> tf.TypeSpec:
    """The spec without its first dimension."""
    return spec._unbatch()


@contextlib.contextmanager
def encoding_graph_specs() -> Iterator[None]:
    """Silences TensorFlow's warning, for each spec, that decoding it needs TF-GNN."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Encoding a StructuredValue")
        yield


def structure_to_proto(nest: Any) -> Any:
    """A nest of type specs and plain values as a `StructuredValue`."""
    with encoding_graph_specs():
        return tf.__internal__.saved_model.encode_structure(nest)


def structure_from_proto(proto: Any) -> Any:
    """The inverse of `structure_to_proto`."""
    return tf.__internal__.saved_model.decode_proto(proto)


def sees_batches(callback: tf.keras.callbacks.Callback) -> bool:
    """Whether a callback does anything at a batch of training or testing."""
    return callback._implements_train_batch_hooks() or callback._implements_test_batch_hooks()


@contextlib.contextmanager
def decompressed(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes as pandas would read them."""
    with get_handle(path, "rb", compression="infer", is_text=False) as file:
        yield file.handle


def atom_contributions(descriptors: Any, molecule: Any) -> tuple[Any, Any, Any]:
    """Each atom's (logP, refractivity), polar surface and surface, by `rdMolDescriptors`."""
    return (
        descriptors._CalcCrippenContribs(molecule),
        descriptors._CalcTPSAContribs(molecule),
        list(descriptors._CalcLabuteASAContribs(molecule)[0]),
    )
