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
    for other in base.glob(".draft-*"):
        # A draft whose lock is free was left by a process that was killed.
        with contextlib.suppress(filelock.Timeout), filelock.FileLock(other / "lock", timeout=0):
            shutil.rmtree(other, ignore_errors=True)
    draft = base / f".draft-{uuid.uuid4().hex}"
    try:
        with filelock.FileLock(draft / "lock"):
            (content := draft / "content").mkdir()
            yield content
            for path in content.rglob("*"):
                _flush(path)
            while content.exists():
                goal = base / str(max((int(path.name) for path in versions(base)), default=0) + 1)
                try:
                    content.rename(goal)
                except OSError:
                    # Unless another process took that number just now.
                    if not goal.is_dir():
                        raise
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
