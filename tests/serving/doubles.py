"""Loopback stand-ins that speak TF Serving's documented protocols and run the real export."""

import base64
import concurrent.futures
import contextlib
import http.server
import json
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc

from tests.serving.loading import Refused, meta_graph, serve
from tests.support import serving_http

MAX_BATCH_SIZE = 1000


def batched(folder, signature, inputs):
    """What `--enable_batching` makes of a request: it joins another, and is cut out again."""
    inputs = {name: np.asarray(value) for name, value in inputs.items()}
    if not all(value.ndim for value in inputs.values()):
        raise Refused("Batching Run() input tensors must have at least one dimension")
    rows, *others = {len(value) for value in inputs.values()}
    if others:
        raise Refused("Batching Run() input tensors must have equal 0th-dimension size")
    if rows > MAX_BATCH_SIZE:
        raise Refused(f"Task size {rows} is larger than maximum input batch size")
    merged = {name: np.concatenate([value[-1:], value]) for name, value in inputs.items()}
    other = min(rows, 1)
    outputs = serve(folder, signature, merged)
    if any(value.shape[:1] != (other + rows,) for value in outputs.values()):
        raise Refused("Batched output tensor's 0th dimension does not equal the sum of the inputs'")
    return {name: value[other:] for name, value in outputs.items()}


def warm_up(folder, batching):
    """Runs the warm-up requests, as the server does before it serves. Returns their signatures."""
    names = []
    for record in tf.data.TFRecordDataset(f"{folder}/assets.extra/tf_serving_warmup_requests"):
        request = prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request
        inputs = {name: tf.make_ndarray(value) for name, value in request.inputs.items()}
        names.append(request.model_spec.signature_name)
        outputs = serve(folder, names[-1], inputs)
        # Each is alone in its batch.
        if batching and len({x.shape[:1] for x in (*inputs.values(), *outputs.values())}) > 1:
            raise Refused(f"The model fails to load: {names[-1]} has unequal 0th dimensions")
    return names


def _answer(folder, name, signature, inputs, batching):
    if name not in ("model", Path(folder).parent.name):
        raise Refused(f"Servable not found for request: Latest({name})")
    return (batched if batching else serve)(folder, signature, inputs)


def _bytes(value):
    return base64.b64decode(value["b64"]) if "b64" in value else value


def rest_server(folder, batching=False, sizes=None):
    """`sizes` is a list that gets each request's bytes."""
    if batching:
        warm_up(folder, batching)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            name = self.path.removeprefix("/v1/models/").removesuffix(":predict").split("/")[0]
            text = self.rfile.read(int(self.headers["Content-Length"]))
            if sizes is not None:
                sizes.append(len(text))
            body = json.loads(text, object_hook=_bytes)
            specs = meta_graph(folder).signature_def[body["signature_name"]].inputs
            inputs = {k: tf.constant(v, specs[k].dtype).numpy() for k, v in body["inputs"].items()}
            try:
                outputs = _answer(folder, name, body["signature_name"], inputs, batching)
                outputs = {key: value.tolist() for key, value in outputs.items()}
                status, reply = (
                    200,
                    {"outputs": outputs if len(outputs) > 1 else outputs.popitem()[1]},
                )
            except Refused as error:
                status, reply = 400, {"error": str(error)}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply, default=bytes.decode).encode())

    return serving_http(Handler)


@contextlib.contextmanager
def grpc_server(folder, batching=False):
    if batching:
        warm_up(folder, batching)

    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            inputs = {key: np.asarray(tf.make_ndarray(v)) for key, v in request.inputs.items()}
            model = request.model_spec
            try:
                outputs = _answer(folder, model.name, model.signature_name, inputs, batching)
            except Refused as error:
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
            return predict_pb2.PredictResponse(
                outputs={k: tf.make_tensor_proto(v) for k, v in outputs.items()}
            )

    server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"grpc://127.0.0.1:{port}"
    finally:
        server.stop(None)
