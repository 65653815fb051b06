"""Requests in the forms that TF Serving reads."""

import base64
import json
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo.serving.request import Tensors


def rest_request(signature: str, tensors: Tensors) -> str:
    """The JSON body in the columnar format, the only one whose inputs may differ in length.

    Args:
      signature: Its name.
      tensors: Its eager inputs.
    """
    inputs = {name: tensor.numpy().tolist() for name, tensor in tensors.items()}
    body = {"signature_name": signature, "inputs": inputs}
    return json.dumps(body, default=_text, separators=(",", ":"))


def _text(value: bytes) -> Any:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"b64": base64.b64encode(value).decode()}


def from_json(value: Any) -> np.ndarray:
    """An output of the REST API, in the types that the SavedModel gives.

    Args:
      value: Nested lists.
    """
    array = np.array(value)
    if array.dtype.kind == "U":
        return np.strings.encode(array).astype(object)
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def warmup_record(signature: str, tensors: Tensors) -> bytes:
    """A `PredictionLog`, encoded here so that exporting needs no `tensorflow-serving-api`.

    Args:
      signature: Its name.
      tensors: Its eager inputs.
    """
    request = _field(1, _field(3, signature.encode()))  # model_spec.signature_name
    for name, tensor in tensors.items():
        proto = tf.make_tensor_proto(tensor).SerializeToString()
        request += _field(2, _field(1, name.encode()) + _field(2, proto))  # inputs[name]
    return _field(6, _field(1, request))  # predict_log.request


def _field(number: int, payload: bytes) -> bytes:
    # Any message with one bytes field gives the length and the payload; only the tag differs.
    encoded = tf.train.BytesList(value=[payload]).SerializeToString()
    return bytes([number << 3 | 2]) + encoded[1:]
