"""A knowledge graph as a GraphTensor, and the questions that are put to it.

A question is an entity and one node of the set "questions". With `R` relations, its node `r`
asks for the tails of relation `r`, and its node `R + r` for the heads.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.graphs.details import Details
from tfzoo.graphs.heterogeneous import heterogeneous_graph
from tfzoo.graphs.identities import ID
from tfzoo.graphs.names import EDGES, NODES
from tfzoo.graphs.packing import pack, unpack
from tfzoo.graphs.readout import with_readout
from tfzoo.graphs.relations import RELATION
from tfzoo.graphs.spec import DataSpec, Target

TASK = "completion"
QUESTIONS = "questions"
# The readout keys.
ENTITY = "entity"
QUESTION = "question"


@dataclasses.dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Triples as numbers into lists of names.

    Args:
      entities: Their names.
      relations: Their names.
      triples: `[triples, 3]`: head, relation, tail.
    """

    entities: Sequence[str]
    relations: Sequence[str]
    triples: np.ndarray

    def graph(self) -> tfgnn.GraphTensor:
        """The raw graph, with an edge from each head to its tail."""
        head, relation, tail = self.triples.astype(np.int32).T
        nodes = {
            NODES: {ID: tf.constant(list(self.entities))},
            QUESTIONS: {RELATION: tf.range(2 * len(self.relations))},
        }
        return heterogeneous_graph(nodes, {EDGES: (NODES, head, NODES, tail, {RELATION: relation})})

    def spec(self, credit: str = "", held_out: np.ndarray | None = None) -> DataSpec:
        """The completion task. It holds the triples, so that an export needs no other data.

        Args:
          credit: Whom the data is from.
          held_out: `[triples, 3]` further facts. Only `known_answers` reads them.
        """
        spec = DataSpec.from_schema(
            self.graph().spec,
            NODES,
            Target("class", tuple(self.entities)),
            ids={NODES: self.entities},
            relations={EDGES: self.relations},
            reverse_edges=True,
        )
        details: Details = {**spec.details, "triples": pack(self.triples)}
        if held_out is not None:
            details["held_out"] = pack(held_out)
        return dataclasses.replace(spec, task=TASK, details=details, credit=credit)

    @classmethod
    def from_spec(cls, spec: DataSpec) -> "KnowledgeGraph":
        """The training triples.

        Args:
          spec: Of a completion task.
        """
        triples = unpack(spec.details["triples"])
        return cls(spec.target.names, spec.details["relations"][EDGES], triples.reshape(-1, 3))

    def questions(self, triples: np.ndarray) -> np.ndarray:
        """`[triples, 2, 3]`: the entity, question and answer for each tail, and for each head.

        Args:
          triples: `[triples, 3]` numbers.
        """
        return np.stack([triples, triples[:, ::-1] + [0, len(self.relations), 0]], axis=1)

    def answers(self) -> "Answers":
        """All that these triples answer."""
        entity, question, answer = self.questions(self.triples).reshape(-1, 3).T
        keys, row = np.unique(_key(entity.astype(np.int64), question), return_inverse=True)
        shape = (len(keys) + 1, len(self.entities))
        table = scipy.sparse.csr_array((np.ones(len(row), bool), (row, answer)), shape)
        lists = tf.RaggedTensor.from_row_splits(table.indices.astype(np.int32), table.indptr)
        return Answers(tf.constant(np.append(keys, np.iinfo(np.int64).max)), lists)


@dataclasses.dataclass(frozen=True)
class Answers:
    """A list of entities for each sorted key. The last key matches nothing, and has none.

    Args:
      keys: `[keys]`, each made of an entity and a question.
      lists: `[keys, (answers)]`.
    """

    keys: tf.Tensor
    lists: tf.RaggedTensor

    def to(self, entity: Any, question: Any) -> tf.RaggedTensor:
        """The known answers to each question.

        Args:
          entity: `[questions]` numbers.
          question: `[questions]` numbers.
        """
        key = _key(tf.cast(entity, tf.int64), tf.cast(question, tf.int64))
        row = tf.searchsorted(self.keys, key)
        return tf.gather(
            self.lists, tf.where(tf.gather(self.keys, row) == key, row, len(self.keys) - 1)
        )


def known_answers(spec: DataSpec) -> Answers:
    """What is no new answer: every fact of the data, whether it was trained on or held out.

    Args:
      spec: Of a completion task.
    """
    known = KnowledgeGraph.from_spec(spec)
    packed = [spec.details["triples"], spec.details.get("held_out")]
    facts = np.concatenate([unpack(part) for part in packed if part]).reshape(-1, 3)
    return dataclasses.replace(known, triples=facts).answers()


def _key(entity: Any, question: Any) -> Any:
    return entity * 2**31 + question


def with_questions(graph: tfgnn.GraphTensor, entity: Any, question: Any) -> tfgnn.GraphTensor:
    """The graph with a row to predict for each of these questions.

    Args:
      graph: From `KnowledgeGraph.graph`.
      entity: `[questions]` numbers of the entities that are given.
      question: `[questions]`: `r` for the tails of relation `r`, and `R + r` for its heads.
    """
    return with_readout(graph, {ENTITY: (NODES, entity), QUESTION: (QUESTIONS, question)})


# The name in the manual of 0.1.0.
asking = with_questions
