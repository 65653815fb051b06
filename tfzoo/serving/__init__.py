"""SavedModels that an unmodified TF Serving runs, and reading them back."""

from tfzoo._discovery import public_names
from tfzoo.serving.client import Client
from tfzoo.serving.deployment import write_deployment
from tfzoo.serving.exporting import export
from tfzoo.serving.named_graphs import NamedGraph
from tfzoo.serving.neighborhoods import request_hops
from tfzoo.serving.predicting import predict
from tfzoo.serving.predictor import LocalPredictor, Predictor
from tfzoo.serving.privacy import contents
from tfzoo.serving.request import Request
from tfzoo.serving.signatures import requests
from tfzoo.serving.stored import check_export, load_model, locate, read_manifest
from tfzoo.serving.transferring import for_pretrained, table_options, transfer

__all__ = public_names(globals())
