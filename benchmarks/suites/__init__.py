"""One package a suite: its rows in `__init__.py`, and one `on_<library>.py` a contender."""

import importlib
import pkgutil

from benchmarks.row import Row


def rows_by_suite() -> dict[str, list[Row]]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return {name: importlib.import_module(f"{__name__}.{name}").ROWS for name in names}
