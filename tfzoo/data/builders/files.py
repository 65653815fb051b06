"""Finding a data set's raw files: in the user's folder, or else by download into the cache."""

import dataclasses
import functools
import os
from pathlib import Path

import platformdirs
import pooch

from tfzoo.errors import InputError, local_path


@dataclasses.dataclass(frozen=True)
class RawFile:
    """Where a file belongs under the data folder, where it comes from, and its SHA-256 if known."""

    path: str
    url: str
    sha256: str | None = None


def github(repository: str, commit: str, path: str) -> str:
    """The address of a file at a commit."""
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def pinned(path: str, url: str) -> RawFile:
    """A file with its checksum from `checksums.txt`, if that lists it."""
    return RawFile(path, url, _checksums().get(path))


@functools.cache
def _checksums() -> dict[str, str]:
    lines = Path(__file__).with_name("checksums.txt").read_text().splitlines()
    return {path: digest for digest, path in map(str.split, lines)}


def cache_dir() -> Path:
    """Holds downloads and prepared data; `TFZOO_CACHE_DIR` moves it."""
    return Path(os.environ.get("TFZOO_CACHE_DIR") or platformdirs.user_cache_dir("tfzoo"))


def local(path: str, data_dir: str | os.PathLike[str] | None) -> Path | None:
    """`path` in the data folder (by default `TFZOO_DATA_DIR`), if it is there."""
    folder = data_dir or os.environ.get("TFZOO_DATA_DIR")
    if not folder:
        return None
    root = local_path(folder)
    if not root.is_dir():
        raise InputError(f"The data folder {root} does not exist.")
    return root / path if (root / path).exists() else None


def fetch(file: RawFile, data_dir: str | os.PathLike[str] | None) -> Path:
    """The user's own copy as it is, or a download whose checksum is right.

    `TFZOO_DATA_MIRROR` names a server, laid out like the data folder, to download from instead.
    """
    own = local(file.path, data_dir)
    if own:
        return own
    mirror = os.environ.get("TFZOO_DATA_MIRROR")
    url = f"{mirror.rstrip('/')}/{file.path}" if mirror else file.url
    goal = cache_dir() / "raw" / file.path
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, file.sha256, goal.name, goal.parent))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
        raise InputError(
            f"{file.path} is not in the data folder, and downloading {url} failed ({cause}). "
            "Put it in a folder and name that with --data_dir or TFZOO_DATA_DIR."
        ) from error
