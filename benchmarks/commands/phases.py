"""Runs a module as `python -m` does, and notes in phases.json where its main thread was."""

import json
import runpy
import sys
import threading
import time
import traceback
from pathlib import Path

# The function on the stack that tells a phase. An import during a trace counts as an import.
_MARKS = {"imports": "_find_and_load", "tracing": "func_graph_from_py_func"}


def _watch(thread: int, spent: dict[str, float], finished: threading.Event) -> None:
    before = time.perf_counter()
    while not finished.wait(0.005):
        stack = traceback.walk_stack(sys._current_frames()[thread])
        names = {frame.f_code.co_name for frame, _ in stack}
        now = time.perf_counter()
        if phase := next((phase for phase, mark in _MARKS.items() if mark in names), None):
            spent[phase] += now - before
        before = now


def main() -> None:
    spent = dict.fromkeys(_MARKS, 0.0)
    finished = threading.Event()
    threading.Thread(target=_watch, args=(threading.get_ident(), spent, finished)).start()
    try:
        runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
    finally:
        finished.set()
    Path("phases.json").write_text(json.dumps(spent))


if __name__ == "__main__":
    main()
