"""The two files that start TF Serving's official image on a folder of exports."""

import os
from pathlib import Path

from google.protobuf import text_encoding

from tfzoo import _versions
from tfzoo.errors import InputError

_COMPOSE = """\
# Start it with `docker compose up` in this folder.
services:
  serving:
    image: tensorflow/serving:2.20.0
    command: ["--model_config_file=/models/models.config"]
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


def write_deployment(base: str | os.PathLike[str]) -> list[str]:
    """Writes `models.config`, and `compose.yaml` unless it is there. Returns the models' names.

    Each folder of versions in `base` is served under its name, and a run's `export` as "model".
    """
    base = Path(base).expanduser()
    folders = sorted({path.parents[1].name for path in base.glob("[!.]*/[0-9]*/saved_model.pb")})
    if not folders:
        raise InputError(f"{base} holds no folder of exported versions.")
    names = ["model" if folder == "export" else folder for folder in folders]
    models = [
        _MODEL.format(name=_quoted(name), folder=_quoted(folder))
        for name, folder in zip(names, folders, strict=True)
    ]
    _versions.write_text(base / "models.config", f"model_config_list {{\n{''.join(models)}}}\n")
    if not (base / "compose.yaml").exists():
        _versions.write_text(base / "compose.yaml", _COMPOSE)
    return names


def _quoted(text: str) -> str:
    return text_encoding.CEscape(text.encode(), as_utf8=False)
