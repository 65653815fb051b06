"""Reading N-Triples."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.errors import InputError


class _Sink(list):
    def triple(self, *terms: Any) -> None:
        self.append(terms)


def read_ntriples(path: Path) -> np.ndarray:
    """`[triples, 3]` texts: IRIs without brackets; blank nodes and literals as in the format.

    Args:
      path: A .nt or .nt.gz file.
    """
    import rdflib
    from rdflib.plugins.parsers.ntriples import W3CNTriplesParser

    triples: Any = _Sink()
    blank: dict[str, Any] = {}
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            W3CNTriplesParser(triples).parse(file, bnode_context=blank)
    except (rdflib.exceptions.ParserError, OSError, EOFError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as N-Triples: {str(error)[:200]}") from error
    # rdflib gives blank nodes random names.
    labels = {node: f"_:{label}" for label, node in blank.items()}

    def text(term: Any) -> str:
        return term.n3() if isinstance(term, rdflib.Literal) else labels.get(term) or str(term)

    return np.array([[text(term) for term in terms] for terms in triples], object).reshape(-1, 3)
