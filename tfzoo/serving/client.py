"""A client for TF Serving's REST and gRPC APIs."""

import json
import os
import urllib.parse

import numpy as np
import requests
import tensorflow as tf

from tfzoo.errors import InputError
from tfzoo.serving import wire
from tfzoo.serving.predictor import Outputs, Predictor
from tfzoo.serving.request import Tensors


class Client(Predictor):
    """Asks a server about graphs.

    Args:
      model: A copy of the export, which says how to send a graph.
      server: "http://host:8501" or "https://...", or "grpc://host:8500" or "grpcs://...".
      name: The model's name on the server.
      version: By default the server's newest.
      timeout: In seconds.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        server: str,
        name: str = "model",
        *,
        version: int | None = None,
        timeout: float = 300,
    ) -> None:
        super().__init__(model)
        self._address = urllib.parse.urlsplit(server if "://" in server else f"http://{server}")
        if self._address.scheme not in ("http", "https", "grpc", "grpcs"):
            raise InputError(
                f"A server's address starts with http:// or grpc://, unlike {server!r}."
            )
        self.server, self.name, self.version, self.timeout = server, name, version, timeout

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
            raise InputError(f"{self.server} refused the request: {body.get('error', body)}")
        outputs = body["outputs"]
        if not isinstance(outputs, dict):
            # The server leaves out the name of a signature's only output.
            (name,) = wire.output_names(self.folder, signature)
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
            raise InputError(f"{self.server} refused the request: {error.details()}") from error
        return {
            name: np.asarray(tf.make_ndarray(value)) for name, value in response.outputs.items()
        }
