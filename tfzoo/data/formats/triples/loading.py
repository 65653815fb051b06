"""A user's own triples: to train on, and to ask a model about."""

import dataclasses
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
from tfzoo.errors import InputError, check_at_least, local_path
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
        if columns or header is not None:
            raise InputError(f"{source} is N-Triples, which has neither columns nor a header.")
        frame = pd.DataFrame(read_ntriples(local_path(source)), columns=ROLES)
        return Table(str(source), frame.set_axis(frame.index + 1))
    asked = [
        name.strip() for name in (columns.split(",") if isinstance(columns, str) else columns or ())
    ]
    if len(asked) not in (0, 3):
        raise InputError(f"columns must be three, such as head,relation,tail, not {columns!r}.")
    is_order = not asked or sorted(asked) == sorted(ROLES)
    names = _SYNONYMS if is_order else [(name,) for name in asked]
    table = read_table(source, "the triples", header=False)
    if header is False and not table.delimiter:
        table = Table(
            table.name, table.frame.set_axis([*map(str, range(len(table.columns)))], axis=1)
        )
    if table.delimiter and header is not False:
        table = _below_header(table, names, header or not is_order)
    found = [table.find(*choices) for choices in names] if is_order else map(table.column, asked)
    found = list(found)
    spare = [name for name in table.columns if name not in found]
    if not asked and len(spare) == found.count(None) == 1:
        found[found.index(None)] = spare[0]
    chosen = [name for name in found if name]
    if len(chosen) < 3:
        if len(table.columns) < 3 or (len(table.columns) > 3 and not asked):
            raise InputError(
                f"{table.name} has {len(table.columns)} columns. Say which hold the head, the "
                "relation and the tail: --columns=head,relation,tail takes the first three."
            )
        chosen = [table.columns[(asked or ROLES).index(role)] for role in ROLES]
        for name, place, role in zip(found, chosen, ROLES, strict=True):
            if name not in (None, place) and not asked:
                raise InputError(
                    f"{table.name}: {name!r} sounds like the {role}, but is not in its place. Give "
                    "the order of the columns, such as --columns=head,tail,relation."
                )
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


def _filled(source: Source, columns: Columns, header: bool | None) -> Table:
    table = read_triples(source, columns, header)
    for column in table.columns:
        if (table.frame[column] == "").any():
            table.fail(column, table.frame[column] == "", "")
    return table


def _check_layout(table: Table, columns: Columns, header: bool | None) -> None:
    """Raises where a table whose columns are not named for their roles looks misread."""
    named = zip(table.columns, _SYNONYMS, strict=True)
    if all(table.find(*names) == column for column, names in named):
        return
    texts = table.frame.to_numpy(object)
    may_have_header = table.delimiter and header is None and len(texts) > 3
    if may_have_header and not pd.Index(texts[1:].ravel()).isin(texts[0]).any():
        raise InputError(
            f"{table.name}: no other row has a name of the first, {list(texts[0])}. Say whether "
            "that is a header, with --header or --noheader."
        )
    heads, relations, tails = (set(column) for column in texts.T)
    fewest = min(len(heads), len(tails))
    are_entities = len(relations) > fewest and 2 * len(relations & (heads | tails)) > len(relations)
    if not columns and (len(relations) > 2 * fewest or are_entities):
        raise InputError(
            f"{table.name} would have {len(heads)} heads, {len(relations)} relations and "
            f"{len(tails)} tails. Give the order of its columns, such as "
            "--columns=head,tail,relation."
        )


def from_triples(
    source: Source,
    columns: Columns = None,
    header: bool | None = None,
    seed: int = 0,
    transductive: bool = True,
) -> TripleData:
    """Knowledge-graph completion on your own triples.

    Args:
      source: A table or N-Triples file, which is split 80 / 10 / 10 %; or a folder with files
        named train, valid and test.
      columns: The order of the first three, such as "head,tail,relation"; or what the header calls
        the head, relation and tail columns. By default, a header of usual names or that order.
      header: Whether the first row is one. By default it is if it holds the columns' names.
      seed: For the split.
      transductive: Whether the split gives each entity and relation a training triple.

    Example:
      >>> ring = pd.DataFrame({"head": range(10), "relation": "next", "tail": [*range(1, 10), 0]})
      >>> tfzoo.from_triples(ring).labels.shape
      (10, 3)
    """
    sources: list[Any] = [source]
    if isinstance(source, str | os.PathLike) and local_path(source).is_dir():
        sources = [_part_file(local_path(source), names) for names in _PART_NAMES]
    tables = [_filled(each, columns, header) for each in sources]
    _check_layout(tables[0], columns, header)
    parts = [table.frame.to_numpy(object) for table in tables]
    data = triple_data(parts, seed=seed, transductive=transductive)
    note = f"Head, relation and tail are the columns {', '.join(tables[0].columns)}, and no other."
    has_names = not tables[0].columns[0].isdecimal()
    return dataclasses.replace(data, notes=(note,) * has_names + data.notes)


def _part_file(folder: Path, names: Sequence[str]) -> Path:
    found = [file for file in folder.iterdir() if file.name.split(".")[0].lower() in names]
    if len(found) != 1:
        raise InputError(f"{folder} must hold one file named {names[0]}.*, and has {len(found)}.")
    return found[0]


def read_path(
    path: Source,
    columns: Columns = None,
    header: bool | None = None,
    seed: int = 0,
    transductive: bool = True,
) -> TripleData:
    """`from_triples`, with the name that a config gives its input."""
    return from_triples(path, columns, header, seed, transductive)


def predict_triples(
    spec: graphs.DataSpec,
    answer: Callable[[tfgnn.GraphTensor], Mapping[str, np.ndarray]],
    path: Source,
    columns: Columns = None,
    header: bool | None = None,
    top: int = 10,
) -> pd.DataFrame:
    """A score for each whole triple, and the `top` new answers for a head or tail left blank.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a raw graph.
      path: The triples, with "?" for a blank.
      columns: See `read_triples`.
      header: Likewise.
      top: How many answers a blank gets.
    """
    check_at_least(1, top=top)
    if "triples" not in spec.details:
        raise InputError(f"This model has a {spec.task} task, and answers no triples.")
    known = triples.KnowledgeGraph.from_spec(spec)
    table = read_triples(path, columns, header)
    numbers = _numbers(table, known)
    graph = known.graph()
    answers = triples.known_answers(spec)
    questions = known.questions(numbers).reshape(-1, 3)
    asked = np.flatnonzero(questions[:, 0] >= 0)
    found = []
    step = max(SCORES_PER_STEP // len(known.entities), 1)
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
