"""Whether two nodes should be linked, and whom to recommend to a node."""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError
from tfzoo.graphs.edge_rows import asked_pairs
from tfzoo.graphs.readout import without_virtual
from tfzoo.layers.decoders import PairDecoder
from tfzoo.tasks import metrics, objectives
from tfzoo.tasks.heads.base import Signatures, Tensors
from tfzoo.tasks.heads.pairs import PairHead
from tfzoo.tasks.heads.rivals import Rivals
from tfzoo.tasks.link_metrics import NDCG, TOP, LinkRanks, Ndcg
from tfzoo.tasks.registry import TASKS, Task

# The most recommendations in one answer, and how many numbers a chunk of scoring may hold.
MAX_RECOMMENDATIONS = 100_000_000
_CHUNK = 1 << 24
# The folders in which a run keeps its graph, and the checkpoints of its last fit.
KNOWN_LINKS = "known_links"
LAST_FIT = "last_fit"


class Links(objectives.ManyLabels):
    """One logit a pair."""

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        return [metrics.Ranking("auc"), metrics.Ranking("average_precision"), LinkRanks()]


class RankedLinks(Links):
    """For users and items. An example's logit is a link's against all its `Rivals` together.

    The logistic loss of that is the cross-entropy of a softmax over the link and those items.
    """

    monitor = NDCG

    def describe(self) -> str:
        return (
            f"Each user is offered the best {TOP} of all items that they had no link to in "
            "training. The scores are from before the last fit, which uses every link."
        )

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        return []


def is_recommendation(spec: graphs.DataSpec) -> bool:
    """Whether a link task is trained and judged by each user's ranking of all items.

    Args:
      spec: Of any task.
    """
    return any(step["name"] == "link_history" for step in spec.transforms)


class LinkHead(PairHead):
    """A logit for each pair that is asked for.

    Args:
      spec: From `link_data`.
      decoder: See `PairDecoder`. By default "dot", or "bilinear" for directed edges within one
        node set, whose direction a dot product cannot see.
      embedding_units: The width of the nodes' final states.
      **kwargs: For the Keras layer.
    """

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        decoder: str | None = None,
        embedding_units: int = 64,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, embedding_units=embedding_units, **kwargs)
        self.objective = (RankedLinks if is_recommendation(spec) else Links)(spec.target)
        relation = self.relation
        has_direction = relation.source == relation.target and not relation.undirected
        self.decoder = PairDecoder(
            decoder or ("bilinear" if has_direction else "dot"),
            embedding_units,
            symmetric=relation.undirected,
            dtype=self.dtype_policy,
        )

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        pairs = asked_pairs(graph)
        if pairs is None:
            raise InputError(
                "A link model scores pairs: name them with tfzoo.tasks.with_pairs(model, graph, "
                "source, target), or call tfzoo.tasks.recommend."
            )
        logits = self.decoder(self.states(graph), pairs)
        rivals = Rivals.of(graph)
        if rivals is None:
            return logits
        if ops.in_xla():
            raise InputError("XLA cannot train a recommender, as each step has another graph.")
        u, v = self.embeddings(graph)
        scores = self.decoder.all_pairs(ops.gather(u, rivals.users), ops.gather(v, rivals.items))
        together = tf.reduce_logsumexp(scores + rivals.offsets, axis=1, keepdims=True)
        return tf.cast(logits, tf.float32) - ops.gather(together, rivals.owners)

    def validation_metrics(self) -> list[tf.keras.metrics.Metric]:
        return [Ndcg(self._ranks)] if is_recommendation(self.spec) else []

    def _ranks(self, encoded: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor]:
        pairs = asked_pairs(encoded)
        assert pairs
        source, target = pairs
        users, owners = tf.unique(source)
        offered = self.recommend(encoded, encoded, users, tf.constant(TOP))["nodes"]
        is_hit = tf.gather(offered, owners) == target[:, None]
        first = tf.argmax(tf.cast(is_hit, tf.int32), axis=1, output_type=tf.int32)
        return owners, tf.where(tf.reduce_any(is_hit, axis=1), first, TOP)

    def recommend(
        self, graph: tfgnn.GraphTensor, encoded: tfgnn.GraphTensor, seeds: tf.Tensor, k: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """Each seed's best targets that `graph` does not link it to, as `best_targets` gives them.

        Args:
          graph: The raw graph.
          encoded: The backbone's result for it.
          seeds: `[seeds]` numbers of sources.
          k: At most this many for each.
        """
        u, v = self.embeddings(encoded)
        seeds = ops.in_range(seeds, ops.rows(u), "A seed")
        known = self.known_targets(graph, ops.rows(u), tf.shape(v)[0])
        return self.best_targets(tf.gather(u, seeds), v, tf.gather(known, seeds), k)

    def best_targets(
        self, u: tf.Tensor, v: tf.Tensor, excluded: tf.RaggedTensor, k: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """The `[seeds, k]` "nodes" and "probabilities"; -1 and 0 where no target is left.

        Args:
          u: `[seeds, width]` embeddings.
          v: `[targets, width]` embeddings.
          excluded: `[seeds, (targets)]`: those not to offer.
          k: At most this many for each.
        """
        seeds = tf.shape(u)[0]
        targets = tf.shape(v)[0]
        k = tf.minimum(ops.checked(k, k >= 1, "top_k must be at least 1, not", k), targets)
        fits = tf.cast(seeds, tf.int64) * tf.cast(k, tf.int64) <= MAX_RECOMMENDATIONS
        k = ops.checked(k, fits, f"Ask for at most {MAX_RECOMMENDATIONS} recommendations at once.")
        per_pair = 3 * self.decoder.width if self.decoder.kind == "mlp" else 1
        size = tf.maximum(_CHUNK // per_pair // tf.maximum(targets, 1), 1)
        chunks = tf.maximum(-(-seeds // size), 1)

        def best(chunk: tf.Tensor, *arrays: tf.TensorArray) -> tuple[Any, ...]:
            some = tf.range(chunk * size, tf.minimum((chunk + 1) * size, seeds))
            scores = self.decoder.all_pairs(tf.gather(u, some), v)
            taken = tf.gather(excluded, some)
            cells = tf.stack([tf.cast(taken.value_rowids(), tf.int32), taken.values], axis=1)
            lowest = tf.fill(tf.shape(taken.values), -float("inf"))
            top = tf.math.top_k(tf.tensor_scatter_nd_update(scores, cells, lowest), k)
            return chunk + 1, *(a.write(chunk, part) for a, part in zip(arrays, top, strict=True))

        arrays = (
            tf.TensorArray(dtype, chunks, infer_shape=False, element_shape=[None, None])
            for dtype in (tf.float32, tf.int32)
        )
        _, *arrays_done = tf.while_loop(
            lambda chunk, *_: chunk < chunks, best, (0, *arrays), parallel_iterations=2
        )
        logits, nodes = (array.concat() for array in arrays_done)
        nodes = tf.where(logits == -float("inf"), -1, nodes)
        return {"nodes": nodes, "probabilities": tf.sigmoid(logits)}

    def known_targets(
        self, graph: tfgnn.GraphTensor, sources: Any, targets: Any
    ) -> tf.RaggedTensor:
        """`[sources, (targets)]`: what each source is linked to already, and the source itself.

        Args:
          graph: The raw graph.
          sources: How many there are.
          targets: How many there are.
        """
        edges = graph.edge_sets[self.relation.edge_set]
        ends = [without_virtual(edges, tf.cast(edges.adjacency[tag], tf.int32)) for tag in (0, 1)]
        if self.relation.undirected:
            ends = [tf.concat(ends, 0), tf.concat(ends[::-1], 0)]
        if self.relation.source == self.relation.target:
            ends = [tf.concat([end, tf.range(targets)], 0) for end in ends]
        source, target = ends
        by_source = ops.Adjacency(target, source, targets, sources).sorted()
        return tf.RaggedTensor.from_row_lengths(
            by_source.source, by_source.in_degree(), validate=False
        )

    def extra_signatures(self, model: tf.keras.Model, request: Any) -> Signatures:
        steps = self.spec.transforms

        def encode(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
            return model.encode(graphs.preprocess(graph, steps, len(graphs.host_steps(steps))))

        def recommend(tensors: Tensors) -> Tensors:
            graph = request.to_graph(tensors)
            return self.recommend(graph, encode(graph), tensors["seeds"], tensors["top_k"])

        def embed(tensors: Tensors) -> Tensors:
            u, v = self.embeddings(encode(request.to_graph(tensors)))
            is_within = self.relation.source == self.relation.target
            return {"embeddings": u} if is_within else {"embeddings": u, "target_embeddings": v}

        asked = {"seeds": tf.TensorSpec([None], tf.int32), "top_k": tf.TensorSpec([], tf.int32)}
        return {
            "recommend": (recommend, {**request.specs, **asked}),
            "embeddings": (embed, request.specs),
        }


TASKS["link"] = Task(
    LinkHead,
    rows="pair",
    explainable=True,
    default_model={"name": "gcn"},
    scores="tfzoo.evaluation.links:scores",
    baselines="tfzoo.evaluation.links:baselines",
    outputs="tfzoo.evaluation.links:outputs",
    output_files=("embeddings.parquet", "target_embeddings.parquet", KNOWN_LINKS, LAST_FIT),
)
