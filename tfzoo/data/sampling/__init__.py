"""Samplers that cut batches out of a large graph."""
