"""Graph neural networks for TensorFlow and Keras.

Names load on first use, because importing TensorFlow takes seconds. `__init__.pyi` lists them.
"""

import lazy_loader

from tfzoo import _keras2

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_keras2.select()
