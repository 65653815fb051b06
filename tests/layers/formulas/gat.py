import numpy as np

from tests.layers.cases import softmax
from tests.layers.formulas import Formula


def _attended(layer, case, score):
    receiver_kernel = layer.kernel if layer.receiver_kernel is None else layer.receiver_kernel
    shape = (-1, layer.heads, layer.head_units)
    sent = (case.x @ layer.kernel.numpy()).reshape(shape)
    own = (case.receiver @ receiver_kernel.numpy()).reshape(shape)
    result = np.zeros_like(own)
    for i in range(len(own)):
        senders = list(case.senders(i))
        if case.other is None and layer.add_self_loops is not False and i not in senders:
            senders.append(i)
        for h in range(layer.heads if senders else 0):
            a = layer.attention_kernel.numpy()[:, h]
            scores = np.array([score(a, own[i, h], sent[j, h]) for j in senders])
            result[i, h] = softmax(scores) @ sent[senders, h]
    return result.reshape(len(own), layer.units) if layer.concat else result.mean(axis=1)


def _leaky(x, layer):
    return np.where(x > 0, x, layer.slope * x)


def gat(layer, case):
    return _attended(layer, case, lambda a, own, sent: _leaky(a @ np.r_[own, sent], layer))


def gatv2(layer, case):
    return _attended(layer, case, lambda a, own, sent: a @ _leaky(own + sent, layer))


_VARIANTS = [{"heads": 2}, {"heads": 3, "concat": False, "add_self_loops": False, "slope": 0.5}]
FORMULAS = {"gat": Formula(gat, _VARIANTS), "gatv2": Formula(gatv2, _VARIANTS)}
