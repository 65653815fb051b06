"""Keeping the password of a database's URL out of everything that is stored or printed."""

import os
import re
import urllib.parse
from typing import Any

from tfzoo.errors import InputError

PASSWORD_VARIABLE = "TFZOO_DATABASE_PASSWORD"
_HIDDEN = "***"
_URL = r"[a-zA-Z][\w+.-]+://"
_IN_QUERY = r"(?i)([?&;][\w.]*(?:pass|pwd|secret|token|key|odbc_connect)\w*=)([^&]*)"
# Up to the last @ before the host, as people do not escape one in a password.
_AFTER_USER = rf"(?s)^({_URL}[^:/]*:)(.*)(?=@(?![^/?]*&))"

# Each URL that this process has hidden a password of.
_WHOLE: dict[str, str] = {}


def is_url(value: Any) -> bool:
    """Whether it is an address, and no path.

    Args:
      value: Any.
    """
    return isinstance(value, str) and bool(re.match(_URL, value))


def without_password(value: Any) -> Any:
    """A URL with `***` for its password, which `with_password` knows until the process ends.

    Args:
      value: Anything but a URL is returned as it is.

    Example:
      >>> from tfzoo.data.formats.database.addresses import without_password
      >>> without_password("postgresql://ann:p@ss@localhost/shop")
      'postgresql://ann:***@localhost/shop'
    """
    if not is_url(value):
        return value
    hidden = value
    for pattern in (_IN_QUERY, _AFTER_USER):
        hidden = re.sub(pattern, rf"\1{_HIDDEN}", hidden)
    if hidden != value:
        _WHOLE[hidden] = value
    return hidden


def with_password(url: str) -> str:
    """The URL to connect to. In a later process the password comes from the environment.

    Args:
      url: Whole, or from `without_password`.
    """
    hidden = without_password(url)
    if hidden != url or _HIDDEN not in url:
        return url
    if url in _WHOLE:
        return _WHOLE[url]
    if PASSWORD_VARIABLE not in os.environ:
        raise InputError(f"The password of {url} is not stored: set {PASSWORD_VARIABLE} to it.")
    return url.replace(_HIDDEN, urllib.parse.quote(os.environ[PASSWORD_VARIABLE], safe=""))


def scrubbed(message: str, url: str) -> str:
    """A driver's message without the secrets of a URL.

    Args:
      message: Which may quote them, or a piece that it took for the host.
      url: Whole.
    """
    secrets = [found[2] for own in (_IN_QUERY, _AFTER_USER) for found in re.finditer(own, url)]
    pieces = {piece for secret in secrets for piece in (secret, *re.split("[@:/?]", secret))}
    pieces |= set(map(urllib.parse.unquote, pieces))
    for piece in sorted(filter(None, pieces), key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", _HIDDEN, message)
    return message
