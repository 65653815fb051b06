import numpy as np

from tests.layers.cases import sigmoid
from tests.layers.formulas import Formula


def _joined(layer, case, pooled):
    return np.c_[case.receiver, pooled] @ layer.kernel.numpy()


def _sent(layer, case):
    return case.x @ layer.sender_kernel.numpy() + layer.sender_bias.numpy()


def mean(layer, case):
    a = case.matrix()
    return _joined(layer, case, a @ case.x / np.maximum(a.sum(axis=1, keepdims=True), 1e-30))


def pool(layer, case):
    sent = np.maximum(_sent(layer, case), 0)
    pooled = [sent[case.senders(i)].max(axis=0, initial=0) for i in range(len(case.receiver))]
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
    "sage": Formula(mean),
    "sage_pool": Formula(pool, [{"aggregator_units": 5}]),
    "sage_lstm": Formula(lstm),
}
