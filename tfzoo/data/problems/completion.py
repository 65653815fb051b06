"""Knowledge-graph completion: triples, split into those that are known and those to be found."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.problems.batched import ShuffledData
from tfzoo.data.splits import Split, check_no_seed, random_split
from tfzoo.errors import InputError
from tfzoo.graphs.triples import Answers, KnowledgeGraph, with_questions

# How many scores one step of ranking may hold, which bounds its memory.
SCORES_PER_STEP = 2**23
_LARGEST_BATCH = 4096
# Among more, a training question's other answers are too rare to be worth leaving out.
_FEW_ENTITIES = 2048


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TripleData(ShuffledData):
    """`labels` are all `[triples, 3]` numbers. Only the training triples are edges of `graph`.

    Each triple makes two rows: the question for its tail, and that for its head.
    """

    @functools.cached_property
    def all_triples(self) -> KnowledgeGraph:
        """Those of all three parts, which filtered ranking leaves out."""
        return dataclasses.replace(KnowledgeGraph.from_spec(self.spec), triples=self.labels)

    @functools.cached_property
    def _answers(self) -> Answers:
        return self.all_triples.answers()

    @functools.cached_property
    def preprocessed(self) -> tfgnn.GraphTensor:
        """Unsorted, so that each edge set lists the training triples in their order."""
        return graphs.preprocess(self.graph, self.spec.transforms)

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        questions = tf.constant(self.all_triples.questions(self.labels[rows]), tf.int32)
        graph = self.preprocessed
        edges = len(self.split.train)
        answers = None
        if not training:
            answers = self._answers
        elif len(self.spec.target.names) <= _FEW_ENTITIES:
            answers = KnowledgeGraph.from_spec(self.spec).answers()
        edge_of = np.full(len(self.labels), edges, np.int32)
        edge_of[self.split.train] = range(edges)
        edge_of = tf.constant(edge_of[rows])

        def example(batch: tf.Tensor) -> tuple:
            entity, question, answer = tf.unstack(
                tf.reshape(tf.gather(questions, batch), [-1, 3]), axis=1
            )
            labels = answer[:, None]
            shown = graph
            if training:
                # A triple is asked for without its own edges, as those of the test are.
                is_asked = tf.scatter_nd(
                    tf.gather(edge_of, batch)[:, None], tf.ones_like(batch), [edges + 1]
                )
                weight = {graphs.WEIGHT: tf.cast(is_asked[:edges] == 0, tf.float32)}
                shown = graph.replace_features(
                    edge_sets={k: {**s.features, **weight} for k, s in graph.edge_sets.items()}
                )
            if answers:
                others = answers.to(entity, question).to_tensor(-1)
                labels = tf.concat([labels, tf.where(others == labels, -1, others)], axis=1)
            return with_questions(shown, entity, question), labels, tf.ones_like(answer, tf.float32)

        numbers = tf.data.Dataset.range(len(rows), output_type=tf.int32)
        if training:
            size = self.batch_size or min(max(edges // 10, 1), _LARGEST_BATCH)
            numbers = numbers.shuffle(len(rows))
        else:
            size = max(SCORES_PER_STEP // (2 * len(self.spec.target.names)), 1)
        return graphs.Pipeline(
            numbers.batch(size).map(tf.autograph.experimental.do_not_convert(example))
        )

    def fingerprint(self, format_version: int | None = None) -> str:
        # `labels` hold these too, and runs of format 1 were started without them.
        details = self.spec.details.copy()
        details.pop("held_out", None)
        spec = dataclasses.replace(self.spec, details=details)
        return Data.fingerprint(dataclasses.replace(self, spec=spec), format_version)

    def for_model(self, spec: graphs.DataSpec) -> Data:
        data = super().for_model(spec)
        if spec.details["relations"] != self.spec.details["relations"]:
            raise InputError("The model was trained on other relations than this data has.")
        return data


def triple_data(
    parts: Sequence[np.ndarray], *, seed: int = 0, transductive: bool = True, credit: str = ""
) -> TripleData:
    """Completion on `[triples, 3]` texts: head, relation, tail. A repeated triple counts once.

    Args:
      parts: The training, validation and test triples; or one array, to split 80 / 10 / 10 %.
      seed: For that split.
      transductive: Whether that split gives each entity and relation a training triple, without
        which a model has learned nothing about it.
      credit: Whom the data is from.

    Example:
      >>> facts = np.array([[f"e{n}", "next", f"e{(n + 1) % 10}"] for n in range(10)])
      >>> len(tfzoo.data.triple_data([facts]).split.train)
      8
    """
    if len(parts) not in (1, 3) or any(np.ndim(p) != 2 or np.shape(p)[1] != 3 for p in parts):
        raise InputError("parts must be a list of one or three [triples, 3] arrays.")
    texts = pd.DataFrame(np.concatenate(parts)).astype("str")
    if (texts.fillna("") == "").to_numpy().any():
        raise InputError("A triple lacks a name.")
    ends, entities = pd.factorize(pd.concat([texts[0], texts[2]]), sort=True)
    relation, relations = pd.factorize(texts[1], sort=True)
    triples = np.stack([ends[: len(texts)], relation, ends[len(texts) :]], axis=1)
    triples, first = np.unique(triples.astype(np.int32), axis=0, return_index=True)
    if len(triples) < 3:
        raise InputError(f"There are {len(triples)} distinct triples: too few to learn from.")
    if len(parts) == 1 and transductive:
        split = _transductive_split(triples, seed)
    elif len(parts) == 1:
        split = random_split(np.arange(len(triples)), (0.1, 0.1), seed=seed)
    else:
        check_no_seed(seed, "the three parts are given")
        split = Split.from_numbers(np.repeat(range(3), [len(part) for part in parts])[first])
    known = KnowledgeGraph(list(entities), list(relations), triples[split.train])
    return TripleData(
        spec=known.spec(credit, held_out=np.delete(triples, split.train, axis=0)),
        graph=known.graph(),
        labels=triples,
        split=split,
        ids=entities.to_numpy(),
        notes=_unseen_notes(triples[:, ::2], split),
    )


def _transductive_split(triples: np.ndarray, seed: int) -> Split:
    """80 / 10 / 10 %, or fewer held out if the rest is needed to name everything in training."""
    order = np.random.default_rng(seed).permutation(len(triples))
    is_needed = np.zeros(len(triples), bool)
    is_needed[np.unique(triples[order, ::2], return_index=True)[1] // 2] = True
    is_needed[np.unique(triples[order, 1], return_index=True)[1]] = True
    held_out = order[~is_needed][::-1][: 2 * max(round(len(triples) / 10), 1)]
    if not len(held_out):
        raise InputError(
            f"Each of the {len(triples):,} triples has an entity or a relation that is needed in "
            "training, so none can be held out. Completion needs several triples an entity."
        )
    parts = np.zeros(len(triples), int)
    parts[held_out] = 1 + np.arange(len(held_out)) % 2
    return Split.from_numbers(parts)


def _unseen_notes(ends: np.ndarray, split: Split) -> tuple[str, ...]:
    unseen = (~np.isin(ends[split.test], ends[split.train])).any(axis=1).sum()
    note = f"{unseen:,} test triples have an entity that no training triple has."
    return (note,) if unseen else ()
