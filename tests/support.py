"""Helpers for all tests."""

import contextlib
import functools
import http.server
import importlib
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
_DATA = Path(os.environ.get("TFZOO_DATA_DIR") or ROOT.parent / "shared" / "data").resolve()
DATA = _DATA if (_DATA / "cora").is_dir() else None


def assert_close(actual, expected, tolerance=1e-5):
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def collected(package, name):
    """The union of the dicts called `name` in a folder's modules."""
    files = sorted((ROOT / package.replace(".", "/")).glob("[a-z]*.py"))
    modules = [importlib.import_module(f"{package}.{file.stem}") for file in files]
    return {key: value for module in modules for key, value in getattr(module, name, {}).items()}


def python(*arguments, **options):
    """Runs a new interpreter."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def command(*arguments, **options):
    """Runs `tfzoo ...` in a process of its own."""
    return python("-m", "tfzoo.launch", *arguments, **options)


def launch(*arguments):
    """Runs `tfzoo ...` here, which saves importing TensorFlow. Errors are SystemExit."""
    from absl import flags

    from tfzoo.launch import _cli, dispatch

    argv, known = sys.argv, set(flags.FLAGS)
    sys.argv = ["tfzoo", *map(str, arguments)]
    try:
        dispatch.main()
    finally:
        sys.argv = argv
        _cli.OVERRIDES.clear()
        launcher = sys.modules.pop(f"tfzoo.launch.{arguments[0]}", None)
        for name in {
            held.name for held in (launcher and _cli.flag_holders(launcher)) or ()
        } - known:
            for alias in (name, f"no{name}"):
                if alias in flags.FLAGS:
                    delattr(flags.FLAGS, alias)


def loopback_only(command):
    """TensorFlow's worker server listens on every interface, so it gets a network of its own."""
    prefix = ["unshare", "--net", "--map-root-user"]
    if not (shutil.which("unshare") and subprocess.run([*prefix, "true"]).returncode == 0):
        return command
    bring_up = (
        "import fcntl, os, socket, struct, sys;"
        "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sh22x', b'lo', 1));"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    return [*prefix, sys.executable, "-c", bring_up, *command]


@contextlib.contextmanager
def serving_http(handler):
    """The address of a loopback server, for as long as the context lasts."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serving_folder(folder):
    return serving_http(functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder))
