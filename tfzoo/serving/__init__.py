"""SavedModels that an unmodified TF Serving runs, and reading them back."""

from tfzoo.serving.exporting import export
from tfzoo.serving.request import Request
from tfzoo.serving.signatures import requests
from tfzoo.serving.stored import load_model, locate, read_manifest
