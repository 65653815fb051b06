"""A client for TF Serving's REST and gRPC APIs."""

import itertools
import json
import os
import urllib.parse

import numpy as np
import requests
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.errors import InputError
from tfzoo.serving import examples, signatures, stored, wire
from tfzoo.serving.deployment import MAX_BATCH_SIZE, TIMEOUT_SECONDS
from tfzoo.serving.neighborhoods import readout_of
from tfzoo.serving.predictor import Outputs, Predictor, joined
from tfzoo.serving.request import Tensors

# Examples are whole neighbourhoods, so a request holds only so many.
_EXAMPLES_A_REQUEST = 64


class Client(Predictor):
    """Asks a server about graphs. Where a graph names its rows, it sends only what those need.

    Args:
      model: A copy of the export, which says how to send a graph.
      server: "http://host:8501" or "https://...", or "grpc://host:8500" or "grpcs://...".
      name: The model's name on the server.
      version: By default the server's newest.
      timeout: In seconds; by default what the compose file gives the server.
      batching: Whether the server runs with `--enable_batching`, which takes only signatures with
        a row of inputs for each row of outputs. Each row then goes as an example of its own.

    Example:
      >>> model = tfzoo.create_model("gcn", tfzoo.load_dataset("karate"))
      >>> tfzoo.serving.Client(tfzoo.export(model, "karate"), "http://localhost:8501").hops
      3
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        server: str,
        name: str = "model",
        *,
        version: int | None = None,
        timeout: float = TIMEOUT_SECONDS,
        batching: bool = False,
    ) -> None:
        super().__init__(model)
        self._address = urllib.parse.urlsplit(server if "://" in server else f"http://{server}")
        if self._address.scheme not in ("http", "https", "grpc", "grpcs"):
            raise InputError(
                f"A server's address starts with http:// or grpc://, unlike {server!r}."
            )
        self.server = server
        self.name = name
        self.version = version
        self.timeout = timeout
        self.batching = batching

    def __call__(self, graph: tfgnn.GraphTensor) -> Outputs:
        if self.batching:
            return self._answer_examples(signatures.with_every_seed(graph, self._request.readout))
        if graphs.READOUT in graph.node_sets:
            return self._answer_neighborhoods(graph)
        return super().__call__(graph)

    def _answer_examples(self, graph: tfgnn.GraphTensor) -> Outputs:
        readout = self._request.readout
        if self._task.rows_are_edges:
            self._refuse_repeated_edges(graph)
        records = examples.serialize_rows(
            signatures.client_side(self.spec, graph), readout, self.hops
        )
        answers: list[Outputs] = []
        while (some := list(itertools.islice(records, _EXAMPLES_A_REQUEST))) or not answers:
            tensors = {signatures.EXAMPLES: tf.constant(some, tf.string)}
            answers.append(self.call(signatures.EXAMPLES, tensors))
        return joined(answers)

    def _refuse_repeated_edges(self, graph: tfgnn.GraphTensor) -> None:
        pairs = np.stack(
            [nodes for _, nodes in readout_of(graph, self._request.readout).values()], 1
        )
        edges = graph.edge_sets[self.spec.details["relation"]["edge_set"]]
        if edges.features.keys() - {graphs.WEIGHT} and len(np.unique(pairs, axis=0)) < len(pairs):
            raise InputError(
                "An example can name only the first edge of a pair, and some pair is asked for "
                "twice. Ask a server without batching."
            )

    def _call_rows(self, signature: str, tensors: Tensors) -> Outputs:
        rows = max(map(len, tensors.values()))
        return joined(
            self.call(signature, {k: v[start : start + MAX_BATCH_SIZE] for k, v in tensors.items()})
            for start in range(0, max(rows, 1), MAX_BATCH_SIZE)
        )

    def _refusal(self, reason: object) -> InputError:
        hint = " It batches requests: set batching." if "0th" in str(reason) else ""
        return InputError(f"{self.server} refused the request: {reason}{hint}")

    def call(self, signature: str, tensors: Tensors) -> Outputs:
        send = self._grpc if self._address.scheme.startswith("grpc") else self._rest
        return send(signature, {name: tf.convert_to_tensor(v) for name, v in tensors.items()})

    def _rest(self, signature: str, tensors: Tensors) -> Outputs:
        model = urllib.parse.quote(self.name, safe="")
        model += "" if self.version is None else f"/versions/{self.version}"
        url = f"{self._address.geturl().rstrip('/')}/v1/models/{model}:predict"
        try:
            response = requests.post(
                url, wire.rest_request(signature, tensors), timeout=self.timeout
            )
            body = json.loads(response.content)
        except (requests.RequestException, ValueError) as error:
            raise InputError(
                f"No answer from TF Serving at {url} ({type(error).__name__})."
            ) from error
        if "outputs" not in body:
            raise self._refusal(body.get("error", body))
        outputs = body["outputs"]
        if not isinstance(outputs, dict):
            # The server leaves out the name of a signature's only output.
            (name,) = stored.read_program(self.folder).signature_def[signature].outputs
            outputs = {name: outputs}
        return {name: wire.from_json(value) for name, value in outputs.items()}

    def _grpc(self, signature: str, tensors: Tensors) -> Outputs:
        import grpc

        try:
            from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc
        except ImportError as error:
            raise InputError(
                "gRPC needs tfzoo's `serving` extra: tensorflow-serving-api."
            ) from error
        inputs = {name: tf.make_tensor_proto(value) for name, value in tensors.items()}
        version = {} if self.version is None else {"version": {"value": self.version}}
        model = {"name": self.name, "signature_name": signature, **version}
        options = [("grpc.max_receive_message_length", -1)]
        if self._address.scheme == "grpcs":
            channel = grpc.secure_channel(
                self._address.netloc, grpc.ssl_channel_credentials(), options
            )
        else:
            channel = grpc.insecure_channel(self._address.netloc, options)
        try:
            with channel:
                stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
                request = predict_pb2.PredictRequest(model_spec=model, inputs=inputs)
                response = stub.Predict(request, self.timeout)
        except grpc.RpcError as error:
            raise self._refusal(error.details()) from error
        return {
            name: np.asarray(tf.make_ndarray(value)) for name, value in response.outputs.items()
        }
