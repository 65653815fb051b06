import numpy as np

from tests.layers.formulas import Formula


def _pooled(layer, case, messages):
    weight = np.ones(len(messages)) if case.weight is None else case.weight
    result = np.zeros((len(case.receiver), messages.shape[1]))
    for node in np.unique(case.target):
        mine = case.target == node
        terms = weight[mine, None] * messages[mine]
        result[node] = terms.max(axis=0) if layer.aggregator == "max" else terms.sum(axis=0)
        result[node] /= weight[mine].sum() if layer.aggregator == "mean" else 1
    return result


def _updated(layer, case, messages):
    first, *others = (kernel.numpy() for kernel in layer.kernels)
    own = first if case.other is None else layer.receiver_kernel.numpy()
    x = (1 + float(layer.epsilon)) * case.receiver @ own + _pooled(layer, case, messages) @ first
    for kernel, bias in zip(others, layer.biases, strict=True):
        x = np.maximum(x + bias.numpy(), 0) @ kernel
    return x


def gin(layer, case):
    return _updated(layer, case, case.x[case.source])


def gine(layer, case):
    on_edges = case.edge @ layer.edge_kernel.numpy()
    return _updated(layer, case, np.maximum(case.x[case.source] + on_edges, 0))


FORMULAS = {
    "gin": Formula(
        gin,
        [
            {"epsilon": 0.25, "mlp_depth": 1, "aggregator": "mean"},
            {"learn_epsilon": True, "mlp_depth": 3, "aggregator": "max"},
        ],
    ),
    "gine": Formula(gine, [{"learn_epsilon": True, "aggregator": "mean"}]),
}
