"""From a config to a trained and exported model.

Recipes import `config`, which must stay free of TensorFlow; so names load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
