"""A user's own triples: to train on, and to ask a model about."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.formats.triples.rdf import read_ntriples
from tfzoo.data.problems.completion import SCORES_PER_STEP, TripleData, triple_data
from tfzoo.errors import InputError, check_at_least
from tfzoo.graphs import triples

ROLES = ("head", "relation", "tail")
_SYNONYMS = (
    ("head", "subject", "source", "from", "h", "s"),
    ("relation", "predicate", "rel", "type", "r", "p"),
    ("tail", "object", "target", "to", "t", "o"),
)
_PART_NAMES = (("train",), ("valid", "validation", "val", "dev"), ("test",))
_BLANKS = ("", "?")

Columns = str | Sequence[str] | None


def read_triples(source: Source, columns: Columns = None, header: bool | None = None) -> Table:
    """A table of three text columns, in the order head, relation, tail.

    Args:
      source: A table, or an N-Triples file (.nt, .nt.gz).
      columns: The order of the first three, such as "head,tail,relation"; or what the header calls
        the head, relation and tail columns. By default, a header of usual names or that order.
      header: Whether the first row is one. By default it is if it holds the columns' names.
    """
    if isinstance(source, str | os.PathLike) and ".nt" in Path(source).suffixes:
        frame = pd.DataFrame(read_ntriples(Path(source).expanduser()), columns=ROLES)
        return Table(str(source), frame.set_axis(frame.index + 1))
    asked = [
        name.strip() for name in (columns.split(",") if isinstance(columns, str) else columns or ())
    ]
    if len(asked) not in (0, 3):
        raise InputError(f"columns must be three, such as head,relation,tail, not {columns!r}.")
    is_order = not asked or sorted(asked) == sorted(ROLES)
    names = _SYNONYMS if is_order else [(name,) for name in asked]
    table = read_table(source, "the triples", header=False)
    if table.delimiter and header is not False:
        table = _below_header(table, names, header or not is_order)
    found = [table.find(*choices) for choices in names] if is_order else map(table.column, asked)
    chosen = [name for name in found if name]
    if len(chosen) < 3:
        if len(table.columns) < 3 or (len(table.columns) > 3 and not asked):
            raise InputError(
                f"{table.name} has {len(table.columns)} columns. Say which hold the head, the "
                "relation and the tail: columns=head,relation,tail takes the first three."
            )
        chosen = [table.columns[(asked or ROLES).index(role)] for role in ROLES]
    return Table(
        table.name, pd.DataFrame({name: table.text(name) for name in chosen}), table.delimiter
    )


def _below_header(table: Table, names: Sequence[Sequence[str]], is_there: bool) -> Table:
    """The rows after any title, under the first one's names if that is a header."""
    frame = table.frame.iloc[int(((table.frame != "").sum(axis=1) > 1).argmax()) :]
    first = [cell or f"unnamed {number + 1}" for number, cell in enumerate(frame.iloc[0])]
    named = Table(table.name, frame.iloc[1:].set_axis(first, axis=1), table.delimiter)
    is_header = is_there or all(named.find(*choices) for choices in names)
    return named if is_header else Table(table.name, frame, table.delimiter)


def _texts(source: Source, columns: Columns, header: bool | None) -> np.ndarray:
    table = read_triples(source, columns, header)
    for column in table.columns:
        if (table.frame[column] == "").any():
            table.fail(column, table.frame[column] == "", "")
    return table.frame.to_numpy(object)


def _check_layout(name: str, texts: np.ndarray, columns: Columns, header: bool | None) -> None:
    """Raises where a file without named columns looks misread."""
    if header is None and len(texts) > 3 and not pd.Index(texts[1:].ravel()).isin(texts[0]).any():
        raise InputError(
            f"{name}: no other row has a name of the first, {list(texts[0])}. Say whether that "
            "is a header, with header=True or header=False."
        )
    heads, relations, tails = (len(pd.unique(column)) for column in texts.T)
    if not columns and relations > 2 * min(heads, tails):
        raise InputError(
            f"{name} would have {heads} heads, {relations} relations and {tails} tails. Give the "
            "order of its columns, such as columns=head,tail,relation."
        )


def from_triples(
    source: Source, columns: Columns = None, header: bool | None = None, seed: int = 0
) -> TripleData:
    """Knowledge-graph completion on your own triples.

    Args:
      source: A table or N-Triples file, which is split 80 / 10 / 10 %; or a folder with files
        named train, valid and test.
      columns: See `read_triples`.
      header: See `read_triples`.
      seed: For the split.
    """
    is_path = isinstance(source, str | os.PathLike)
    sources: list[Any] = [source]
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        sources = [_part_file(Path(source).expanduser(), names) for names in _PART_NAMES]
    parts = [_texts(each, columns, header) for each in sources]
    if is_path and ".nt" not in Path(sources[0]).suffixes:
        _check_layout(str(sources[0]), parts[0], columns, header)
    return triple_data(parts, seed=seed)


def _part_file(folder: Path, names: Sequence[str]) -> Path:
    found = [file for file in folder.iterdir() if file.name.split(".")[0].lower() in names]
    if len(found) != 1:
        raise InputError(f"{folder} must hold one file named {names[0]}.*, and has {len(found)}.")
    return found[0]


def read_path(
    path: Source, columns: Columns = None, header: bool | None = None, seed: int = 0
) -> TripleData:
    """`from_triples`, with the name that a config gives its input."""
    return from_triples(path, columns, header, seed)


def predict_triples(
    spec: graphs.DataSpec,
    answer: Callable[[tfgnn.GraphTensor], Mapping[str, np.ndarray]],
    path: Source,
    columns: Columns = None,
    header: bool | None = None,
    top: int = 10,
) -> pd.DataFrame:
    """A score for each whole triple, and the `top` new answers for a head or tail left blank."""
    check_at_least(1, top=top)
    if spec.task != triples.TASK:
        raise InputError(f"This model has a {spec.task} task, and answers no triples.")
    known, table = triples.KnowledgeGraph.from_spec(spec), read_triples(path, columns, header)
    numbers, graph, answers = _numbers(table, known), known.graph(), triples.known_answers(spec)
    questions = known.questions(numbers).reshape(-1, 3)
    asked = np.flatnonzero(questions[:, 0] >= 0)
    found, step = [], max(SCORES_PER_STEP // len(known.entities), 1)
    for chunk in np.split(asked, range(step, len(asked), step)):
        entity, question, given = questions[chunk].T
        logits = answer(triples.with_questions(graph, entity, question))["logits"]
        seen = answers.to(entity, question).to_list()
        for at, scores, old, one in zip(chunk, logits, seen, given, strict=True):
            for rank, choice in enumerate(_best(scores, old, top), 1) if one < 0 else [(None, one)]:
                head, relation, tail = numbers[at // 2]
                head, tail = (choice, tail) if at % 2 else (head, choice)
                names = known.entities[head], known.relations[relation], known.entities[tail]
                found.append((table.frame.index[at // 2], *names, rank, scores[choice]))
    keys = ["row", *ROLES, "rank"]
    frame = pd.DataFrame(found, columns=[*keys, "score"]).astype({"rank": "Int64"})
    # A whole triple answers two questions.
    return frame.groupby(keys, sort=False, dropna=False, as_index=False).mean()


def _best(scores: np.ndarray, excluded: Sequence[int], count: int) -> np.ndarray:
    count_before = min(count + len(excluded), len(scores))
    best = np.argpartition(-scores, count_before - 1)[:count_before]
    best = best[np.argsort(-scores[best], kind="stable")]
    return best[~np.isin(best, excluded)][:count]


def _numbers(table: Table, known: triples.KnowledgeGraph) -> np.ndarray:
    """`[rows, 3]`, with -1 for a blank."""
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    numbers = []
    for column, role in zip(table.columns, ROLES, strict=True):
        is_end = role != "relation"
        number = pd.Index(known.entities if is_end else known.relations).get_indexer(
            table.text(column)
        )
        is_unknown = (number < 0) & ~(table.text(column).isin(_BLANKS) & is_end)
        if is_unknown.any():
            table.fail(
                column, is_unknown, f"is no {'entity' if is_end else role} that the model knows."
            )
        numbers.append(number)
    is_open = (numbers[0] < 0) & (numbers[2] < 0)
    if is_open.any():
        table.fail(table.columns[1], is_open, "has neither a head nor a tail.")
    return np.stack(numbers, axis=1)
