"""From a user's files to tables and graphs, one format a folder.

A folder's `__init__.py` holds its `FORMATS` entry, and imports no TensorFlow.
"""

import importlib
import pkgutil

from tfzoo.data.formats.base import FORMATS, Flag, Format, format_of

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    if _module.ispkg:
        importlib.import_module(_module.name)
