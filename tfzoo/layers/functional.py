"""The two ends of a plain functional Keras model on graphs."""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError
from tfzoo.graphs.datasets import relaxed
from tfzoo.layers.base import Layer, decoded, encoded


@tf.keras.saving.register_keras_serializable("tfzoo")
class GraphInputLayer(tf.keras.layers.InputLayer):
    """Keras's own input layer cannot write a graph's spec into a `.keras` file.

    Args:
      spec: The `encoded` type spec.
      name: Of the layer.
    """

    def __init__(self, spec: str, name: str | None = None) -> None:
        super().__init__(type_spec=decoded(spec), name=name)
        self._encoded_spec = spec

    def get_config(self) -> dict[str, Any]:
        return {"spec": self._encoded_spec, "name": self.name}


# A SavedModel holds an input layer's class name without its package.
tf.keras.utils.get_custom_objects()[GraphInputLayer.__name__] = GraphInputLayer


def graph_input(like: Any, name: str | None = None) -> Any:
    """`tf.keras.Input` for graphs with these features and any numbers of nodes and edges.

    Args:
      like: Data from `load_dataset` or the like, a dataset such as `data.train`, or a graph.
      name: Of the input layer.

    Example:
      >>> graph = tfzoo.graph([[1.0], [2.0]], source=[0], target=[1])
      >>> inputs = tfzoo.layers.graph_input(graph)
      >>> x = tfzoo.layers.GCNConv(8, activation="relu")(inputs)
      >>> x = tfzoo.layers.GCNConv(3)(inputs, x)
      >>> tf.keras.Model(inputs, x)(graph).shape.as_list()
      [2, 3]
    """
    if isinstance(like, tfgnn.GraphTensor):
        spec = like.spec
    else:
        spec = tf.nest.flatten(getattr(getattr(like, "train", like), "element_spec", like))[0]
    if not isinstance(spec, tfgnn.GraphTensorSpec):
        raise InputError(
            f"graph_input takes data, a dataset or a graph, not {type(like).__name__}."
        )
    spec = relaxed(spec, num_components=True, num_nodes=True, num_edges=True)
    return GraphInputLayer(encoded(spec), name).output


class SeedStates(Layer):
    """`layer(graph, states)`: the rows of `[nodes, width]` states that an example has labels for.

    An example of `data.train` holds the whole graph, and names its labelled nodes as seeds. For a
    graph without seeds, such as `data.graph`, the result is all the states.

    Example:
      >>> graph = tfzoo.graph([[1.0], [2.0], [3.0]], source=[0], target=[1])
      >>> graph = tfzoo.graphs.with_readout(graph, {"seed": ("nodes", [2])})
      >>> tfzoo.layers.SeedStates()(graph, tf.constant([[7], [8], [9]])).numpy().tolist()
      [[9]]
    """

    @tf.autograph.experimental.do_not_convert
    def call(
        self, graph: tfgnn.GraphTensor, states: tf.Tensor, training: bool | None = None
    ) -> tf.Tensor:
        seeds = graphs.readout_nodes(graph, graphs.SEED)
        return states if seeds is None else ops.gather(states, seeds)
