"""Long arrays of numbers as short text, for `DataSpec.details`."""

import base64
import zlib

import numpy as np


def pack(numbers: np.ndarray) -> str:
    """Flattens, and keeps 32 bits of each."""
    return base64.b64encode(zlib.compress(numbers.astype("<i4").tobytes())).decode()


def unpack(text: str) -> np.ndarray:
    """The inverse of `pack`."""
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i4")
