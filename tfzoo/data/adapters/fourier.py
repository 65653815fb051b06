"""The data option `fourier_basis`, which spares spectral layers their eigenvectors."""

import dataclasses

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.registry import ADAPTERS, Adapter


def with_spectra(data: Data, size: int | bool) -> Data:
    """Stores at most `size` eigenvectors a graph. True keeps all that the largest graph has.

    Args:
      data: For any task.
      size: A number, True, or False for none.
    """
    if size is False:
        return data
    if size is True:
        graph = graphs.apply_steps(data.graph, data.spec.transforms)
        size = int(graph.node_sets[data.spec.node_set].sizes.numpy().max())
    steps = (*data.spec.transforms, {"name": "fourier_basis", "size": size})
    return dataclasses.replace(data, spec=dataclasses.replace(data.spec, transforms=steps))


# After every option that changes the edges.
ADAPTERS["fourier_basis"] = Adapter(with_spectra, stage=40)
