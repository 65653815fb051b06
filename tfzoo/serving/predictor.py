"""Asking an export about a graph, in this process or on a server."""

import abc
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, tasks
from tfzoo.errors import InputError, choose
from tfzoo.graphs.parsing import finite_checked
from tfzoo.serving import large_graphs, signatures, stored
from tfzoo.serving.by_id import BY_ID
from tfzoo.serving.request import Tensors

Outputs = Mapping[str, np.ndarray]


class Predictor(abc.ABC):
    """Calling it with a raw graph gives the export's named outputs.

    Args:
      model: As for `load_model`.

    Attributes:
      spec: Of the data that the model was trained on.
      hops: How many a request must hold around its rows; None if it needs the whole graph.
    """

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.folder = stored.locate(model)
        manifest = stored.read_manifest(self.folder)
        self.spec = graphs.DataSpec.from_json(manifest["model"]["spec"])
        self.hops: int | None = manifest.get("hops")
        self.holds_graph = "graph" in manifest
        self._task = choose("task", self.spec.task, tasks.TASKS)
        forms = signatures.forms(stored.read_schema(self.folder), manifest["readout"])
        self._signature = list(forms)[-1]
        self._request = forms[self._signature]

    @abc.abstractmethod
    def call(self, signature: str, tensors: Tensors) -> Outputs:
        """One request, to any signature.

        Args:
          signature: Its name.
          tensors: Its inputs by name.
        """

    def __call__(self, graph: tfgnn.GraphTensor) -> Outputs:
        """The outputs for the rows that a graph asks for, or for all its nodes or graphs.

        Args:
          graph: An eager raw graph.
        """
        return self._answer(signatures.with_every_seed(graph, self._request.readout))

    def by_id(self, ids: Sequence[Any], target_ids: Sequence[Any] | None = None) -> Outputs:
        """The outputs of an export that holds its graph. "known" is false for an unknown id.

        Args:
          ids: Of nodes; in a task on pairs, of the sources.
          target_ids: In a task on pairs, of the targets.
        """
        if not self.holds_graph:
            raise InputError(
                f"{self.folder} holds no graph: give its tables too, or export it with_graph."
            )
        if (self._task.rows == "pair") != (target_ids is not None):
            raise InputError("Give target_ids for a task on pairs, and only for that.")
        given = (
            {"ids": ids} if target_ids is None else {"source_ids": ids, "target_ids": target_ids}
        )
        if any(isinstance(own, str) for own in given.values()):
            raise InputError("Give a list of ids, not one text.")
        texts = {name: tf.constant(list(map(str, own)), tf.string) for name, own in given.items()}
        return self._call_rows(BY_ID, texts)

    def _call_rows(self, signature: str, tensors: Tensors) -> Outputs:
        """`call`, for a signature that has a row of outputs for each row of inputs."""
        return self.call(signature, tensors)

    def _answer(self, graph: tfgnn.GraphTensor) -> Outputs:
        tensors = self._request.from_graph(signatures.client_side(self.spec, graph))
        return self.call(self._signature, tensors)

    def _answer_neighborhoods(self, graph: tfgnn.GraphTensor) -> Outputs:
        """`_answer`, from only the parts of the graph that its rows need."""
        rows = graph.node_sets.get(graphs.READOUT)
        count = 0 if rows is None else int(rows.total_size)
        # A repeated pair means its next edge, so such rows stay in one request.
        is_divisible = count <= large_graphs.FEWEST_ROWS or not self._task.rows_are_edges
        if self.hops is None or not count or not is_divisible:
            return Predictor._answer(self, graph)
        parts = large_graphs.chunks(graph, self._request.readout, self.hops)
        return joined(Predictor._answer(self, part) for part in parts)


def joined(answers: Iterable[Outputs]) -> Outputs:
    """The rows of several answers as one.

    Args:
      answers: At least one.
    """
    parts = list(answers)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class LocalPredictor(Predictor):
    """Runs the SavedModel itself, so it answers exactly as a server would.

    A graph so large that training would sample it goes layer by layer, or else in chunks of rows
    with their whole neighbourhoods. The results are those of one pass.

    Args:
      model: As for `load_model`.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> folder = tfzoo.export(tfzoo.create_model("gcn", data), "karate")
      >>> tfzoo.serving.LocalPredictor(folder)(data.graph)["probabilities"].shape
      (34, 2)
    """

    def __init__(self, model: str | os.PathLike[str]) -> None:
        stored.check_export(model)
        super().__init__(model)

    @functools.cached_property
    def _loaded(self) -> Any:
        return tf.saved_model.load(str(self.folder))

    def input_specs(self, signature: str) -> Mapping[str, tf.TensorSpec]:
        """What a signature takes.

        Args:
          signature: Its name.
        """
        return choose("signature", signature, self._loaded.signatures).structured_input_signature[1]

    def call(self, signature: str, tensors: Tensors) -> Outputs:
        function = choose("signature", signature, self._loaded.signatures)
        outputs = function(**{name: tf.convert_to_tensor(x) for name, x in tensors.items()})
        return {name: value.numpy() for name, value in outputs.items()}

    def _answer(self, graph: tfgnn.GraphTensor) -> Outputs:
        if self._task.rows not in ("node", "pair") or not large_graphs.is_large(graph):
            return super()._answer(graph)
        model = self._rebuilt()
        if model is None or not large_graphs.goes_layer_by_layer(model):
            return self._answer_neighborhoods(graph)
        graph = finite_checked(graph, signatures.may_be_missing(model))
        outputs = model.head.objective.decode(large_graphs.outputs(model, graph))
        return {name: value.numpy() for name, value in outputs.items()}

    def _rebuilt(self) -> tasks.GraphModel | None:
        try:
            return stored.load_model(self.folder)
        except InputError:
            # It has a layer that this process does not know, which the SavedModel does not need.
            return None
