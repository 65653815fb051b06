import numpy as np

from tests.layers.cases import sigmoid
from tests.layers.formulas import Formula


def _joined(layer, case, pooled):
    result = np.c_[case.receiver, pooled] @ layer.kernel.numpy()
    if layer.edge_kernel is not None and layer.aggregator != "pool":
        for node in np.unique(case.target):
            own = case.target == node
            weights = None if case.weight is None else case.weight[own]
            result[node] += np.average(case.edge[own], 0, weights) @ layer.edge_kernel.numpy()
    return result


def _sent(layer, case):
    return case.x @ layer.sender_kernel.numpy() + layer.sender_bias.numpy()


def mean(layer, case):
    a = case.matrix()
    return _joined(layer, case, a @ case.x / np.maximum(a.sum(axis=1, keepdims=True), 1e-30))


def pool(layer, case):
    sent = _sent(layer, case)[case.source]
    sent += 0 if layer.edge_kernel is None else case.edge @ layer.edge_kernel.numpy()
    pooled = [sent[case.target == i].max(axis=0, initial=0) for i in range(len(case.receiver))]
    return _joined(layer, case, np.array(pooled))


def lstm(layer, case):
    sent, pooled = _sent(layer, case), []
    for node in range(len(case.receiver)):
        h = c = np.zeros(layer.aggregator_units)
        for sender in sorted(case.senders(node)):
            i, f, candidate, o = np.split(sent[sender] + h @ layer.recurrent_kernel.numpy(), 4)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(candidate)
            h = sigmoid(o) * np.tanh(c)
        pooled.append(h)
    return _joined(layer, case, np.array(pooled))


FORMULAS = {
    "sage": Formula(mean, [{"use_edge_features": True}]),
    "sage_pool": Formula(
        pool, [{"aggregator_units": 5}, {"aggregator_units": 5, "use_edge_features": True}]
    ),
    "sage_lstm": Formula(lstm, [{"use_edge_features": True}]),
}
