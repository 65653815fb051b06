"""A learning problem: a graph, labels, and a split."""

import abc
import dataclasses
import functools
import json
import zlib

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, models, tasks
from tfzoo._discovery import resolve
from tfzoo.data.splits import Split
from tfzoo.errors import InputError
from tfzoo.graphs.transforms.summaries import no_edges
from tfzoo.tasks import edge_features


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Data(abc.ABC):
    """`train`, `validation` and `test` are datasets of `(graph, labels, weights)`.

    `dataclasses.replace` makes a variant, such as one with further `spec.transforms`.

    Attributes:
      spec: All that `create_model` reads.
      graph: The raw graph, or all graphs merged. It holds no labels.
      labels: One row for each node, graph or pair, as `encode_labels` gives them.
      split: Rows of `labels`.
      batch_size: Rows in one replica's step; None for full-batch training.
      folds: How many splits the source has; `fold=` picks one when loading.
      ids: The user's name for each node of `spec.node_set`, or in a graph task for each graph.
      ids_by_type: The user's names for the nodes of every node set, where the source has them.
      notes: What was understood of the source, printed with the data.
    """

    spec: graphs.DataSpec
    graph: tfgnn.GraphTensor
    labels: np.ndarray
    split: Split
    batch_size: int | None = None
    folds: int = 1
    ids: np.ndarray | None = None
    ids_by_type: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @abc.abstractmethod
    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        """One epoch over these rows, in their order unless `training`."""

    @functools.cached_property
    def preprocessed(self) -> tfgnn.GraphTensor:
        """`graph` after the spec's transforms, with its edges in the fastest order."""
        return graphs.sort_edges(graphs.preprocess(self.graph, self.spec.transforms))

    @functools.cached_property
    def train(self) -> tf.data.Dataset:
        return self.examples(self.split.train, training=True)

    @functools.cached_property
    def validation(self) -> tf.data.Dataset:
        return self.examples(self.split.validation)

    @functools.cached_property
    def test(self) -> tf.data.Dataset:
        return self.examples(self.split.test)

    def for_model(self, spec: graphs.DataSpec) -> "Data":
        """This data as a trained model reads it: with the encoders that were fitted for that."""
        ours = self.spec.target.names
        theirs = spec.target.names
        if self.spec.task != spec.task or ours != theirs:
            raise InputError(
                f"The model has a {spec.task} task on {list(theirs[:10])}, "
                f"and this data a {self.spec.task} task on {list(ours[:10])}."
            )
        return dataclasses.replace(self, spec=spec)

    def row_keys(self) -> np.ndarray | None:
        """A text for each row of `labels` that tells it whatever the file's order; None if none."""
        if self.ids is None or self.ids.shape != self.labels.shape[:1]:
            return None
        return self.ids.astype(str)

    def with_split(self, split: Split) -> "Data":
        """The same rows in other parts."""
        return dataclasses.replace(self, split=split)

    def without_edges(self) -> "Data":
        """The same nodes and labels, to see what the edges add."""
        return dataclasses.replace(self, graph=no_edges(self.graph))

    def without_messages(self) -> "Data":
        """`without_edges`, for a task whose rows or labels come from the edges themselves."""
        steps = list(self.spec.transforms)
        own = [at + 1 for at, step in enumerate(steps) if step["name"] == "edge_rows"]
        steps.insert(max(own, default=0), {"name": "no_edges"})
        return dataclasses.replace(
            self, spec=dataclasses.replace(self.spec, transforms=tuple(steps))
        )

    def fingerprint(self, format_version: int | None = None) -> str:
        """Changes when the data does, so that a run is never resumed on other data.

        Args:
          format_version: That of the stored run to compare with; by default the newest.
        """
        digest = zlib.crc32(json.dumps(self.spec.to_json(), sort_keys=True).encode())
        tensors = tf.nest.flatten(self.graph, expand_composites=True)
        for part in (self.labels, *vars(self.split).values(), *tensors):
            is_text = tf.is_tensor(part) and part.dtype == tf.string
            numbers = tf.strings.to_hash_bucket_fast(part, 2**62) if is_text else part
            digest = zlib.crc32(np.ascontiguousarray(numbers).data, digest)
        return f"{digest:08x}"

    def score(self, model: tf.keras.Model, part: str) -> dict[str, float]:
        """Short for `tfzoo.evaluation.scores` on one `part`, "validation" or "test"."""
        return resolve(tasks.TASKS[self.spec.task].scores)(self, model, [part])[part].scores()

    def check_model(self, model: tf.keras.Model) -> None:
        """Raises if `model` cannot be trained on these examples."""
        steps = self.spec.transforms if "tables_version" in self.spec.details else ()
        has_edge_columns = any("edge_set" in step and step.get("encoders") for step in steps)
        # The head of an edge task reads them itself, and any model reads their summary.
        if has_edge_columns and not {"edge_rows", "drop_edge_states"} & {
            step["name"] for step in steps
        }:
            # Nothing tells what a user's own backbone reads.
            is_ours = type(model.backbone).__module__.startswith("tfzoo.models.")
            if is_ours and not isinstance(model.backbone, models.Custom):
                edge_features.check(model, {edge_features.OPTION: True}, is_given=True)

    def __repr__(self) -> str:
        sets = {**self.graph.node_sets, **self.graph.edge_sets}
        sizes = [f"{int(sets[name].total_size):,} {name}" for name in sets]
        count = int(self.graph.num_components)
        sizes = [f"{count:,} graphs", *sizes] if count > 1 else sizes
        parts = " / ".join(f"{len(rows):,}" for rows in vars(self.split).values())
        summary = f"{self.spec.task} task: {', '.join(sizes)}; train / validation / test: {parts}"
        return "\n".join([*self.notes, summary])
