"""What the builders of one heterogeneous graph share."""

import numpy as np
import tensorflow as tf

from tfzoo.data.builders.base import GraphBuilder, take_out
from tfzoo.data.heterogeneous import heterogeneous_data
from tfzoo.data.nodes import NodeData
from tfzoo.data.splits import PARTS, Split


def label_features(labels: np.ndarray, *splits: Split) -> dict[str, tf.Tensor]:
    """Each node's "label", and its "part" in each split (-1 for none)."""
    nodes = np.arange(len(labels))
    parts = [np.select([np.isin(nodes, vars(s)[p]) for p in PARTS], range(3), -1) for s in splits]
    return {
        "label": tf.constant(labels, tf.int32),
        "part": tf.constant(np.transpose(parts), tf.int32),
    }


def loaded(builder: GraphBuilder, node_set: str, split: int = 0) -> NodeData:
    """The task whose `label_features` are on `node_set`."""
    graph, (labels, parts) = take_out(builder.load(), ["label", "part"], node_set)
    return heterogeneous_data(
        graph,
        labels,
        node_set,
        Split(*(parts[:, split] == number for number in range(len(PARTS)))),
        relations=builder.info.metadata.get("relations"),
        kind="class",
        names=builder.info.metadata["classes"],
        credit=builder.CREDIT,
    )
