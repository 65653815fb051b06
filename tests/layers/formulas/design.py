import numpy as np

from tests.layers.formulas import Formula
from tests.layers.formulas.gcn import normalized


def gcnii(layer, case):
    options = {"alpha": 0.1, "strength": 0.5, "position": 1, **layer.get_config()}
    alpha, beta = options["alpha"], np.log(1 + options["strength"] / options["position"])
    mixed = (1 - alpha) * normalized(case, True) @ case.x + alpha * case.x
    return (1 - beta) * mixed @ np.eye(*layer.kernel.shape) + beta * mixed @ layer.kernel.numpy()


def appnp(layer, case):
    walk, power = (1 - layer.alpha) * normalized(case, True), np.linalg.matrix_power
    matrix = power(walk, layer.steps) + layer.alpha * sum(
        power(walk, k) for k in range(layer.steps)
    )
    return matrix @ case.x @ layer.kernel.numpy()


def general(layer, case):
    sent = case.x[case.source] @ layer.message_kernels[0].numpy()
    sent += 0 if layer.edge_kernel is None else case.edge @ layer.edge_kernel.numpy()
    for bias, kernel in zip(layer.message_biases, layer.message_kernels[1:], strict=True):
        sent = np.maximum(sent + bias.numpy(), 0) @ kernel.numpy()
    weight = np.ones(len(case.source)) if case.weight is None else case.weight
    x = np.zeros((len(case.receiver), sent.shape[1]))
    for node in np.unique(case.target):
        weights = weight[case.target == node, None]
        messages = weights * sent[case.target == node]
        if layer.aggregation == "mean":
            x[node] = messages.sum(axis=0) / weights.sum()
        else:
            x[node] = getattr(np, layer.aggregation)(messages, axis=0)
    if layer.join:
        own = case.receiver @ layer.own_kernel.numpy()
        x = x + own if layer.join == "sum" else np.c_[x, own]
    for bias, kernel in zip(layer.update_biases, layer.update_kernels, strict=True):
        x = np.maximum(x + bias.numpy(), 0) @ kernel.numpy()
    return x


FORMULAS = {
    "gcnii": Formula(gcnii, [{"alpha": 0.3, "strength": 1.5, "position": 4}]),
    "appnp": Formula(appnp, [{"steps": 2, "alpha": 0.4}]),
    "general": Formula(
        general,
        [
            {"aggregation": "sum", "join": "concat", "update_layers": 2},
            {"aggregation": "max", "message_layers": 3},
            {"aggregation": "min", "join": None},
            {"aggregation": "sum", "use_edge_features": True},
            {"message_layers": 2, "join": "concat", "use_edge_features": True},
        ],
    ),
}
