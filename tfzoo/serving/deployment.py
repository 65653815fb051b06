"""The two files that start TF Serving's official image on a folder of exports."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from google.protobuf import text_encoding

from tfzoo import _versions
from tfzoo.errors import InputError, local_path

# For a REST call, in the compose file and in the client.
TIMEOUT_SECONDS = 300
# The most rows that a batching server takes in one request, unless it is told otherwise.
MAX_BATCH_SIZE = 1000

# Each file takes its second name where someone else's file has the first.
_CONFIG_NAMES = ("models.config", "tfzoo.models.config")
_COMPOSE_NAMES = ("compose.yaml", "tfzoo.compose.yaml")
_BATCHING = "--enable_batching"
_MARK = "# Written by tfzoo, which replaces this file unless you edit it.\n"
_COMPOSE = """\
# Start it with `{start}` in this folder.
services:
  serving:
    image: tensorflow/serving:2.20.0
    command: {command}
    ports:
      # The server has no authentication, so only this machine may reach it.
      - "127.0.0.1:8500:8500"
      - "127.0.0.1:8501:8501"
    volumes:
      - ./:/models:ro
"""
_MODEL = """\
  config {{
    name: "{name}"
    base_path: "/models/{folder}"
    model_platform: "tensorflow"
  }}
"""


def write_deployment(base: str | os.PathLike[str], *, batching: bool | None = None) -> list[str]:
    """Writes `models.config` and `compose.yaml`, and returns the names of the models.

    Each folder of versions is served under its name, and a run's `export` as "model". A file that
    someone else wrote or edited stays, and tfzoo's goes beside it with "tfzoo." before its name.

    Args:
      base: A folder of exported models, or a run's folder.
      batching: Whether the server batches requests; by default as it was, and at first not.

    Example:
      >>> model = tfzoo.create_model("gcn", tfzoo.load_dataset("karate"))
      >>> _ = tfzoo.export(model, "models/karate")
      >>> tfzoo.serving.write_deployment("models")
      ['karate']
    """
    base = local_path(base)
    folders = sorted({path.parents[1].name for path in base.glob("[!.]*/[0-9]*/saved_model.pb")})
    if not folders:
        raise InputError(f"{base} holds no folder of exported versions.")
    config = _own_file(base, _CONFIG_NAMES, _is_own_config)
    compose = _own_file(base, _COMPOSE_NAMES, _is_own_compose)
    if batching is None:
        batching = compose.exists() and _BATCHING in _text(compose)
    _versions.write_text(config, _MARK + _config(list(map(_quoted, folders))))
    _versions.write_text(compose, _compose(compose.name, _flags(config.name, batching)))
    return list(map(_model_name, folders))


def start_command(base: str | os.PathLike[str]) -> str:
    """What starts the server in a folder that `write_deployment` has written to.

    Args:
      base: That folder.
    """
    return _start(_own_file(local_path(base), _COMPOSE_NAMES, _is_own_compose).name)


def _own_file(base: Path, names: tuple[str, str], is_own: Callable[[Path], bool]) -> Path:
    for path in (base / name for name in names):
        if not path.exists() or is_own(path):
            return path
    raise InputError(f"tfzoo did not write {path}, or it was edited. Rename or remove it.")


def _is_own_config(path: Path) -> bool:
    text = _text(path)
    folders = re.findall(r'base_path: "/models/(.*)"', text)
    if text.startswith(_MARK):
        return text == _MARK + _config(folders)
    # Format 1 had no mark. Its lists named only folders that are there.
    is_there = all((path.parent / text_encoding.CUnescape(f).decode()).is_dir() for f in folders)
    return bool(folders) and is_there and text == _config(folders)


def _is_own_compose(path: Path) -> bool:
    own = [_flags(config, batching) for config in _CONFIG_NAMES for batching in (False, True)]
    # Format 1 had only the first flag.
    return _text(path) in [_compose(path.name, flags) for flags in (*own, own[0][:1])]


def _config(quoted_folders: list[str]) -> str:
    models = (_MODEL.format(name=_model_name(folder), folder=folder) for folder in quoted_folders)
    return f"model_config_list {{\n{''.join(models)}}}\n"


def _flags(config: str, batching: bool) -> list[str]:
    timeout = f"--rest_api_timeout_in_ms={1000 * TIMEOUT_SECONDS}"
    return [f"--model_config_file=/models/{config}", timeout, *[_BATCHING] * batching]


def _compose(name: str, flags: list[str]) -> str:
    return _COMPOSE.format(start=_start(name), command=json.dumps(flags))


def _start(name: str) -> str:
    return "docker compose up" if name == _COMPOSE_NAMES[0] else f"docker compose -f {name} up"


def _model_name(folder: str) -> str:
    return "model" if folder == "export" else folder


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _quoted(text: str) -> str:
    return text_encoding.CEscape(text.encode(), as_utf8=False)
