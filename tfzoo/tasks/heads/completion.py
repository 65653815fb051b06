"""Knowledge-graph completion: which entity answers (head, relation, ?) or (?, relation, tail)."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least, check_choice, check_rate
from tfzoo.graphs import triples
from tfzoo.graphs.identities import ID_NUMBER, positions
from tfzoo.graphs.relations import RELATION
from tfzoo.graphs.triples import ENTITY, QUESTION, QUESTIONS
from tfzoo.tasks.heads.base import Head, Signatures, Tensors
from tfzoo.tasks.ranking import EXCLUDED, RankedAnswer
from tfzoo.tasks.registry import TASKS, Task

# The most scores that one request for the best answers may need.
MAX_SCORES = 2**27
_ANSWER = "answer"
# Adam moves a weight by about the learning rate a step, and this one has far to go.
_OWN_TERM_SCALE = 10.0


class CompletionHead(Head):
    """A row for each question, with a score for each of `spec.target.names`.

    Args:
      spec: From `triple_data`.
      decoder: "distmult", `sum(h * r * t)` (Yang et al. 2015), or "complex", its real part for
        complex vectors with `t` conjugated (Trouillon et al. 2016).
      inverse_relations: Whether questions for heads have relation vectors of their own.
      negatives: Against how many random entities an answer is trained, where there are more.
      decoder_dropout: On the product `h * r`.
      reflexive: Whether each question learns a term for the score of its own entity. This is
        in neither paper: both decoders like `t = h`, which few relations allow.
      **kwargs: For the Keras layer.
    """

    readout_keys = (ENTITY, QUESTION)
    defaults: ClassVar[Mapping[str, Any]] = {
        "learning_rate": 0.01,
        "project": True,
        "depth": 1,
        "dropout": 0.2,
    }

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        decoder: str = "complex",
        inverse_relations: bool = True,
        negatives: int = 1024,
        decoder_dropout: float = 0.2,
        reflexive: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, **kwargs)
        check_choice("decoder", decoder, ("complex", "distmult"))
        check_at_least(1, negatives=negatives)
        check_rate(decoder_dropout=decoder_dropout)
        self.objective = RankedAnswer(spec.target)
        self.decoder = decoder
        self.inverse_relations = inverse_relations
        self.negatives = negatives
        self.decoder_dropout = decoder_dropout
        self.entities = len(spec.target.names)
        self.relations = len(spec.details["relations"][graphs.EDGES])
        self.vectors: tf.Variable | None = None
        self.own_terms = (
            self._weight("own_terms", [2 * self.relations], "zeros") if reflexive else None
        )

    def _weight(self, name: str, shape: list[int], initializer: Any) -> tf.Variable:
        with self.creating_weights():
            return self.add_weight(name, shape, None, initializer, experimental_autocast=False)

    def readout_sets(self) -> dict[str, str]:
        return {ENTITY: self.spec.node_set, QUESTION: QUESTIONS}

    def training_input(
        self, graph: tfgnn.GraphTensor, labels: tf.Tensor, weights: tf.Tensor | None
    ) -> tfgnn.GraphTensor:
        if self.entities <= self.negatives:
            return graph
        return graphs.with_features(graph, {graphs.READOUT: {_ANSWER: labels[:, 0]}})

    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        nodes = graph.node_sets[self.spec.node_set]
        entity, asked = (graphs.readout_nodes(graph, key) for key in self.readout_keys)
        if entity is None or asked is None:
            raise InputError("This model needs questions: see tfzoo.graphs.triples.with_questions.")
        x = tf.cast(nodes[tfgnn.HIDDEN_STATE], tf.float32)
        question = tf.gather(graph.node_sets[QUESTIONS][RELATION], asked)
        question = ops.in_range(question, 2 * self.relations, "A question")
        query = self.query(ops.gather(x, entity), question)
        query = ops.dropout(query, self.decoder_dropout) if training else query

        # Columns follow the ids, whichever nodes a graph holds and in whatever order.
        count = graphs.graph_count(graph)
        graph_of = graphs.graph_ids(nodes)
        column = tf.where(nodes[ID_NUMBER] < 0, -1, graph_of * self.entities + nodes[ID_NUMBER])
        node = tf.math.unsorted_segment_max(tf.range(ops.rows(x)), column, count * self.entities)
        answer = graph.node_sets[graphs.READOUT].features.get(_ANSWER)
        if answer is not None:
            return self._against_some(x, query, entity, question, tf.gather(node, answer))
        scores = tf.matmul(query, ops.gather(x, tf.maximum(node, 0)), transpose_b=True)
        scores = tf.nn.bias_add(scores, tf.cast(node < 0, tf.float32) * EXCLUDED)
        if not (isinstance(count, int) and count == 1):
            own_graph = tf.range(ops.rows(entity)) * count + tf.gather(graph_of, entity)
            scores = ops.gather(tf.reshape(scores, [-1, self.entities]), own_graph)
        return self.with_own_terms(scores, tf.gather(nodes[ID_NUMBER], entity), question)

    def _against_some(
        self,
        x: tf.Tensor,
        query: tf.Tensor,
        entity: tf.Tensor,
        question: tf.Tensor,
        answer: tf.Tensor,
    ) -> tf.Tensor:
        """The scores of the answer, of the question's own entity, and of random ones."""
        right, own = (tf.reduce_sum(query * ops.gather(x, rows), 1) for rows in (answer, entity))
        term = self.own_term(question)
        is_own = tf.cast(entity == answer, tf.float32)
        first = tf.stack([right + is_own * term, own + term + is_own * EXCLUDED], axis=1)
        drawn = tf.random.uniform([self.negatives], maxval=ops.rows(x), dtype=tf.int32)
        rivals = tf.matmul(query, ops.gather(x, drawn), transpose_b=True)
        return tf.expand_dims(tf.concat([first, rivals], axis=1), 1)

    def own_term(self, question: tf.Tensor) -> tf.Tensor:
        """What is added to the score of each question's own entity.

        Args:
          question: `[rows]` numbers.
        """
        if self.own_terms is None:
            return tf.zeros_like(question, tf.float32)
        return _OWN_TERM_SCALE * ops.gather(tf.convert_to_tensor(self.own_terms), question)

    def with_own_terms(
        self, scores: tf.Tensor, column: tf.Tensor, question: tf.Tensor
    ) -> tf.Tensor:
        """The scores plus `own_term` in one column of each row.

        Args:
          scores: `[rows, entities]`.
          column: `[rows]`: each row's own entity, or -1 for none.
          question: `[rows]` numbers.
        """
        at = tf.stack([tf.range(ops.rows(column)), tf.maximum(column, 0)], axis=1)
        terms = self.own_term(question) * tf.cast(column >= 0, tf.float32)
        return tf.tensor_scatter_nd_add(scores, at, terms)

    def query(self, x: tf.Tensor, question: tf.Tensor) -> tf.Tensor:
        """The vector whose dot product with a candidate's embedding is that one's score.

        Args:
          x: `[rows, width]` embeddings of the given entities.
          question: `[rows]` numbers.
        """
        if self.vectors is None:
            if self.decoder == "complex" and x.shape[1] % 2:
                raise InputError(f"The complex decoder needs an even width, not {x.shape[1]}.")
            shape = [self.relations * (1 + self.inverse_relations), x.shape[1]]
            self.vectors = self._weight(
                "vectors", shape, tf.keras.initializers.RandomNormal(0, 0.5)
            )
        vector = ops.gather(tf.convert_to_tensor(self.vectors), question % self.vectors.shape[0])
        if self.decoder == "distmult":
            return x * vector
        a, b = tf.split(x, 2, axis=1)
        c, d = tf.split(vector, 2, axis=1)
        if not self.inverse_relations:
            d *= tf.where(question < self.relations, 1.0, -1.0)[:, None]
        return tf.concat([a * c - b * d, a * d + b * c], axis=1)

    def extra_signatures(self, model: tf.keras.Model, request: Any) -> Signatures:
        served = _NamedSignatures(self, model)

        def texts(*names: str) -> dict[str, tf.TensorSpec]:
            return dict.fromkeys(names, tf.TensorSpec([None], tf.string))

        k = {"k": tf.TensorSpec([], tf.int32)}
        return {
            "tails": (functools.partial(served.best, "heads"), texts("heads", "relations") | k),
            "heads": (functools.partial(served.best, "tails"), texts("tails", "relations") | k),
            "score": (served.score, texts("heads", "relations", "tails")),
            "embed": (served.embed, texts("entities")),
        }

    def example_inputs(self) -> Tensors:
        entity = tf.constant(self.spec.target.names[:1])
        relation = tf.constant(self.spec.details["relations"][graphs.EDGES][:1])
        return {"heads": entity, "tails": entity, "entities": entity, "relations": relation}


class _NamedSignatures:
    """They take names and read the training graph's embeddings, so a request carries no graph."""

    def __init__(self, head: CompletionHead, model: tf.keras.Model) -> None:
        known = triples.KnowledgeGraph.from_spec(head.spec)
        self.head = head
        self.answers = triples.known_answers(head.spec)
        self.x = model.encode(known.graph()).node_sets[graphs.NODES][tfgnn.HIDDEN_STATE]
        self.entities = tf.constant(known.entities)
        self.relations = tf.constant(known.relations)

    def _numbers(self, tensors: Tensors, *keys: str) -> list[tf.Tensor]:
        count = tf.size(tensors[keys[0]])
        found = []
        for key in keys:
            is_whole = (tf.size(tensors[key]) == count) & tf.reduce_all(tensors[key] != "")
            names = ops.checked(tensors[key], is_whole, f"{key} must hold one name a row.")
            known = self.relations if key == "relations" else self.entities
            found.append(positions(names, known, "relation" if key == "relations" else "entity"))
        return found

    def best(self, given: str, tensors: Tensors) -> Tensors:
        """The `k` likeliest answers that are not among the data's triples."""
        entity, question = self._numbers(tensors, given, "relations")
        question += self.head.relations * (given == "tails")
        most = max(MAX_SCORES // self.head.entities, 1)
        entity = ops.checked(
            entity, tf.size(entity) <= most, f"At most {most} questions a request."
        )
        query = self.head.query(tf.gather(self.x, entity), question)
        known = self.answers.to(entity, question)
        at = tf.stack([tf.cast(known.value_rowids(), tf.int32), known.values], axis=1)
        scores = tf.matmul(query, self.x, transpose_b=True)
        scores = self.head.with_own_terms(scores, entity, question)
        scores = tf.tensor_scatter_nd_update(scores, at, tf.fill(tf.shape(at)[:1], EXCLUDED))
        scores, best = tf.math.top_k(scores, tf.minimum(tensors["k"], self.head.entities))
        names = tf.where(scores > EXCLUDED, tf.gather(self.entities, best), "")
        return {"entities": names, "scores": scores}

    def score(self, tensors: Tensors) -> Tensors:
        """The mean of a triple's scores as an answer to its two questions."""
        head, relation, tail = self._numbers(tensors, "heads", "relations", "tails")
        inverse = relation + self.head.relations
        is_own = tf.cast(head == tail, tf.float32)
        own = is_own * (self.head.own_term(relation) + self.head.own_term(inverse))
        head = tf.gather(self.x, head)
        tail = tf.gather(self.x, tail)
        terms = self.head.query(head, relation) * tail + self.head.query(tail, inverse) * head
        return {"scores": (tf.reduce_sum(terms, axis=1) + own) / 2}

    def embed(self, tensors: Tensors) -> Tensors:
        """The encoder's result."""
        return {"embeddings": tf.gather(self.x, *self._numbers(tensors, "entities"))}


TASKS[triples.TASK] = Task(
    CompletionHead,
    scores="tfzoo.evaluation.completion:scores",
    without_edges={"depth": 0},
    baselines="tfzoo.evaluation.completion:baselines",
)
