"""Asking an export about a graph, in this process or on a server."""

import abc
import os
from collections.abc import Mapping

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.serving import signatures, stored
from tfzoo.serving.request import Tensors

Outputs = Mapping[str, np.ndarray]


class Predictor(abc.ABC):
    """Calling it with a raw graph gives the export's named outputs.

    Attributes:
      spec: Of the data that the model was trained on.
    """

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.folder = stored.locate(model)
        manifest = stored.read_manifest(self.folder)
        self.spec = graphs.DataSpec.from_json(manifest["model"]["spec"])
        schema = tfgnn.read_schema(str(self.folder / stored.SCHEMA))
        *_, (self._signature, self._request) = signatures.forms(schema, manifest["readout"]).items()

    @abc.abstractmethod
    def call(self, signature: str, tensors: Tensors) -> Outputs:
        """One request, to any signature."""

    def __call__(self, graph: tfgnn.GraphTensor) -> Outputs:
        graph = signatures.with_every_seed(
            signatures.client_side(self.spec, graph), self._request.readout
        )
        return self.call(self._signature, self._request.from_graph(graph))


class LocalPredictor(Predictor):
    """Runs the SavedModel itself, so it answers exactly as a server would."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        super().__init__(model)
        self._loaded = tf.saved_model.load(str(self.folder))

    def input_specs(self, signature: str) -> Mapping[str, tf.TensorSpec]:
        """What a signature takes."""
        return self._loaded.signatures[signature].structured_input_signature[1]

    def call(self, signature: str, tensors: Tensors) -> Outputs:
        outputs = self._loaded.signatures[signature](**tensors)
        return {name: value.numpy() for name, value in outputs.items()}
