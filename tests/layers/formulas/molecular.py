import numpy as np

from tests.layers.cases import sigmoid, softmax
from tests.layers.formulas import Formula


def _weights(case):
    return np.ones(len(case.source)) if case.weight is None else case.weight


def _on_edges(case, kernel):
    return 0 if kernel is None else case.edge @ kernel.numpy()


def _summed(case, per_edge):
    return (case.target == np.arange(len(case.receiver))[:, None]) @ per_edge


def dmpnn(layer, case):
    initial = case.x[case.source] @ layer.sender_kernel.numpy() + _on_edges(case, layer.edge_kernel)
    # `hears[a, b]`: edge b ends where edge a starts, and does not start where edge a ends.
    hears = (case.source[:, None] == case.target) & (case.target[:, None] != case.source)
    states, weight = np.maximum(initial, 0), _weights(case)[:, None]
    for _ in range(layer.steps - 1):
        states = np.maximum(initial + hears @ (weight * states) @ layer.message_kernel.numpy(), 0)
    return case.x @ layer.own_kernel.numpy() + _summed(case, weight * states) @ layer.kernel.numpy()


def gated_gcn(layer, case):
    sender, receiver = case.x[case.source], case.receiver[case.target]
    scores = receiver @ layer.receiver_gate.numpy() + sender @ layer.sender_gate.numpy()
    scores += _on_edges(case, layer.edge_gate) + layer.gate_bias.numpy()
    gates = _weights(case)[:, None] * sigmoid(scores)
    values = sender @ layer.kernel.numpy() + _on_edges(case, layer.edge_kernel)
    received = _summed(case, gates * (values + layer.message_bias.numpy()))
    if layer.normalize_gates:
        received /= _summed(case, gates) + 1e-6
    return case.receiver @ layer.own_kernel.numpy() + received


def pna(layer, case):
    messages = case.receiver[case.target] @ layer.receiver_kernel.numpy()
    messages += case.x[case.source] @ layer.sender_kernel.numpy()
    messages += _on_edges(case, layer.edge_kernel) + layer.message_bias.numpy()
    scaled = np.zeros((len(case.receiver), layer.kernel.shape[0]))
    for node in np.unique(case.target):
        own, weight = messages[case.target == node], _weights(case)[case.target == node]
        mean = np.average(own, axis=0, weights=weight)
        variance = np.average((own - mean) ** 2, axis=0, weights=weight)
        std = np.sqrt(variance) * (variance > 1e-5)
        statistics = {"mean": mean, "min": own.min(axis=0), "max": own.max(axis=0), "std": std}
        scale = np.log(max(weight.sum(), 1) + 1) / layer.mean_log_degree
        scales = {"identity": 1, "amplification": scale, "attenuation": 1 / scale}
        scaled[node] = np.concatenate(
            [scales[s] * statistics[a] for s in layer.scalers for a in layer.aggregators]
        )
    return case.receiver @ layer.own_kernel.numpy() + scaled @ layer.kernel.numpy()


def gps(layer, case):
    def mapped(name, x):
        bias = layer.biases[name].numpy() if name in layer.biases else 0
        return x @ layer.kernels[name].numpy() + bias

    def normed(number, x):
        if not layer.norms:
            return x
        # A new batch norm has a mean of zero and a variance of one.
        norm = layer.norms[number]
        return x / np.sqrt(1 + 1e-5) * norm.gamma.numpy() + norm.beta.numpy()

    x = case.x if layer.input_kernel is None else case.x @ layer.input_kernel.numpy()
    local = gated_gcn(layer.local, case.replace(x=x)) + layer.local.bias.numpy()
    parts = (np.split(mapped(name, x), layer.heads, axis=1) for name in ("query", "key", "value"))
    heads = [softmax(k @ q.T / np.sqrt(k.shape[1])).T @ v for q, k, v in zip(*parts, strict=True)]
    both = normed(0, x + local) + normed(1, x + mapped("output", np.hstack(heads)))
    return normed(2, both + mapped("last", np.maximum(mapped("hidden", both), 0)))


FORMULAS = {
    "dmpnn": Formula(dmpnn, [{"steps": 1, "hidden_units": 5, "use_edge_features": False}]),
    "gated_gcn": Formula(gated_gcn, [{"normalize_gates": True, "use_edge_features": False}]),
    "pna": Formula(
        pna,
        [
            {"use_edge_features": False, "mean_log_degree": 1.5},
            {"aggregators": "max", "scalers": "attenuation", "message_units": 5},
        ],
    ),
    "gps": Formula(gps, [{"heads": 2, "inner_norm": None, "use_edge_features": False}]),
}
