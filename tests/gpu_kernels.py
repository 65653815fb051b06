"""Which ops of a trace a GPU cannot run. No GPU is needed: the kernels are in the wheel."""

import functools

from tensorflow.python.framework import kernels

# Input pipelines, checks and text are the host's work.
ON_HOST = (
    "Iterator",
    "Optional",
    "Assert",
    "String",
    "Ragged",
    "Placeholder",
    "Const",
    "RandomShuffle",
)


@functools.cache
def _registered(op):
    return [
        k
        for k in kernels.get_registered_kernels_for_op(op).kernel
        if k.device_type in ("GPU", "DEFAULT")
    ]


def _fits(kernel, node):
    asked = {c.name: node.attr[c.name].type for c in kernel.constraint if node.attr[c.name].type}
    return all(
        asked[c.name] in c.allowed_values.list.type for c in kernel.constraint if c.name in asked
    )


def without_gpu_kernel(concrete_function):
    graph = concrete_function.graph.as_graph_def()
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    return {
        node.op
        for node in nodes
        if not node.op.startswith(ON_HOST) and not any(_fits(k, node) for k in _registered(node.op))
    }
