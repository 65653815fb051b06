"""Runs exports through the C++ loader that TF Serving uses, without importing TensorFlow.

It reads pickled (folder, {tensor name: array}, [tensor names]) from its parent, and answers
with the arrays, or with the error's text.
"""

import ctypes as c
import functools
import importlib.util
import pickle
import sys
from pathlib import Path

import numpy as np

TYPES = {1: np.float32, 2: np.float64, 3: np.int32, 7: np.object_, 9: np.int64, 10: np.bool_}
STRING_BYTES = 24

_folder = Path(importlib.util.find_spec("tensorflow").origin).parent
c.CDLL(str(next(_folder.glob("libtensorflow_framework.*2*"))), c.RTLD_GLOBAL)
_library = c.CDLL(str(next(_folder.glob("libtensorflow_cc.*2*"))), c.RTLD_GLOBAL)


class Output(c.Structure):
    _fields_ = (("operation", c.c_void_p), ("index", c.c_int))


def call(name, *arguments, returns=c.c_void_p):
    function = getattr(_library, f"TF_{name}")
    function.restype = returns
    return function(*(c.c_void_p(a) if isinstance(a, int) else a for a in arguments))


STATUS = call("NewStatus")


def check():
    if call("GetCode", STATUS, returns=c.c_int):
        raise RuntimeError(call("Message", STATUS, returns=c.c_char_p).decode())


@functools.cache
def load(folder):
    graph, tags, options = call("NewGraph"), (c.c_char_p * 1)(b"serve"), call("NewSessionOptions")
    arguments = options, None, folder.encode(), tags, 1, graph, None, STATUS
    session = call("LoadSessionFromSavedModel", *arguments)
    check()
    return graph, session


def to_tensor(array):
    code = next(code for code, dtype in TYPES.items() if array.dtype == dtype)
    size = array.size * STRING_BYTES if code == 7 else array.nbytes
    tensor = call("AllocateTensor", code, (c.c_int64 * array.ndim)(*array.shape), array.ndim, size)
    data = call("TensorData", tensor)
    for number, text in enumerate(array.flat if code == 7 else ()):
        call("StringInit", data + number * STRING_BYTES)
        call("StringCopy", data + number * STRING_BYTES, text, len(text))
    if code != 7 and size:
        c.memmove(data, array.tobytes(), size)
    return tensor


def to_array(tensor):
    rank, data = call("NumDims", tensor, returns=c.c_int), call("TensorData", tensor)
    shape = [call("Dim", tensor, axis, returns=c.c_int64) for axis in range(rank)]
    dtype, size = TYPES[call("TensorType", tensor, returns=c.c_int)], call("TensorByteSize", tensor)
    if not size:
        return np.zeros(shape, dtype)
    if dtype is not np.object_:
        return np.frombuffer(c.string_at(data, size), dtype).reshape(shape)
    places = range(data, data + size, STRING_BYTES)
    texts = [
        c.string_at(call("StringGetDataPointer", p), call("StringGetSize", p) or 0) for p in places
    ]
    return np.array(texts, object).reshape(shape)


def run(folder, feeds, fetches):
    graph, session = load(folder)

    def ports(names):
        parts = [name.split(":") for name in names]
        found = (
            Output(call("GraphOperationByName", graph, op.encode()), int(i)) for op, i in parts
        )
        return (Output * len(parts))(*found)

    values = (c.c_void_p * len(feeds))(*map(to_tensor, feeds.values()))
    results = (c.c_void_p * len(fetches))()
    inputs, outputs = (ports(feeds), values, len(feeds)), (ports(fetches), results, len(fetches))
    call("SessionRun", session, None, *inputs, *outputs, None, 0, None, STATUS)
    check()
    return [to_array(result) for result in results]


if __name__ == "__main__":
    while sys.stdin.buffer.peek():
        try:
            answer = run(*pickle.load(sys.stdin.buffer))
        except RuntimeError as error:
            answer = str(error)
        assert not {"tfzoo", "tensorflow", "tensorflow_gnn"} & sys.modules.keys()
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()
