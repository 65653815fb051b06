"""Numbered folders that appear whole or not at all, for exports and checkpoints."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

import filelock


def versions(base: Path) -> list[Path]:
    """The numbered folders in `base`, oldest first."""
    found = [path for path in base.glob("*") if path.name.isdecimal() and path.is_dir()]
    return sorted(found, key=lambda path: int(path.name))


@contextlib.contextmanager
def new_version(base: Path) -> Iterator[Path]:
    """Gives a folder to fill, which takes the next number in `base` if nothing is raised."""
    base.mkdir(parents=True, exist_ok=True)
    draft = base / f".draft-{uuid.uuid4().hex}"
    with filelock.FileLock(base / ".lock"):
        for killed in base.glob(".draft-*"):
            shutil.rmtree(killed)
        draft.mkdir()
        try:
            yield draft
            for path in draft.rglob("*"):
                _flush(path)
            number = max((int(path.name) for path in versions(base)), default=0) + 1
            draft.rename(base / str(number))
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    """Replaces a file in one step."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, encoding="utf-8")
    _flush(draft)
    draft.replace(path)


def _flush(path: Path) -> None:
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
