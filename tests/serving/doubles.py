"""Loopback stand-ins that speak TF Serving's documented protocols and run the real export."""

import concurrent.futures
import contextlib
import http.server
import json

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from tests.serving.loading import Refused, meta_graph, serve
from tests.support import serving_http


def _answer(folder, name, signature, inputs):
    if name != "model":
        raise Refused(f"Servable not found for request: Latest({name})")
    return serve(folder, signature, inputs)


def rest_server(folder):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            name = self.path.removeprefix("/v1/models/").removesuffix(":predict").split("/")[0]
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            specs = meta_graph(folder).signature_def[body["signature_name"]].inputs
            inputs = {k: tf.constant(v, specs[k].dtype).numpy() for k, v in body["inputs"].items()}
            try:
                outputs = _answer(folder, name, body["signature_name"], inputs)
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
def grpc_server(folder):
    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            inputs = {key: np.asarray(tf.make_ndarray(v)) for key, v in request.inputs.items()}
            model = request.model_spec
            try:
                outputs = _answer(folder, model.name, model.signature_name, inputs)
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
