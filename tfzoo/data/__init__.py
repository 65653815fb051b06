"""Data sets, a user's own data, and splits.

Names load on first use, so that launchers can read `FORMATS` before they import TensorFlow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
