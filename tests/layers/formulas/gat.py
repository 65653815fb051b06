import numpy as np

from tests.layers.cases import sigmoid, softmax
from tests.layers.formulas import Formula


def _attended(layer, case, own, keys, values, score, edges_in_values=False):
    """`score(head, own row, sender's key, edge's term)`; that term is zero without features."""
    shape = (-1, layer.heads, layer.head_units)
    own, keys, values = (x.reshape(shape) for x in (own, keys, values))
    result = np.zeros_like(own)
    for i in range(len(own)):
        senders, features = list(case.senders(i)), list(case.edge[case.target == i])
        if case.other is None and layer.add_self_loops is not False and i not in senders:
            features.append(np.mean(features, axis=0) if senders else np.zeros(case.edge.shape[1]))
            senders.append(i)
        for h in range(layer.heads if senders else 0):
            terms = np.zeros((len(senders), 1))
            if layer.edge_kernel is not None:
                terms = np.split(features @ layer.edge_kernel.numpy(), layer.heads, axis=1)[h]
            pairs = zip(keys[senders, h], terms, strict=True)
            scores = np.array([score(h, own[i, h], key, term) for key, term in pairs])
            result[i, h] = softmax(scores) @ (values[senders, h] + edges_in_values * terms)
    return result.reshape(len(own), layer.units) if layer.concat else result.mean(axis=1)


def _additive(layer, case, score):
    receiver_kernel = layer.kernel if layer.receiver_kernel is None else layer.receiver_kernel
    sent, own = case.x @ layer.kernel.numpy(), case.receiver @ receiver_kernel.numpy()
    a = layer.attention_kernel.numpy()
    return _attended(layer, case, own, sent, sent, lambda h, *ends: score(a[:, h], *ends))


def _leaky(x, layer):
    return np.where(x > 0, x, layer.slope * x)


def gat(layer, case):
    return _additive(layer, case, lambda a, i, j, e: _leaky(a @ np.r_[i, j] + e[0], layer))


def gatv2(layer, case):
    return _additive(layer, case, lambda a, i, j, e: a @ _leaky(i + j + e, layer))


def transformer(layer, case):
    def score(h, query, key, edge):
        return query @ (key + edge) / np.sqrt(len(query))

    queries = case.receiver @ layer.query_kernel.numpy() + layer.query_bias.numpy()
    values = case.x @ layer.value_kernel.numpy() + layer.value_bias.numpy()
    heard = _attended(layer, case, queries, case.x @ layer.key_kernel.numpy(), values, score, True)
    own = case.receiver @ layer.own_kernel.numpy()
    if not layer.gated_residual:
        return own + heard
    gate = sigmoid(np.c_[heard, own, heard - own] @ layer.gate_kernel.numpy())
    return gate * own + (1 - gate) * heard


_VARIANTS = [
    {"heads": 2},
    {"heads": 3, "concat": False, "add_self_loops": False, "slope": 0.5},
    {"heads": 2, "use_edge_features": True},
]
FORMULAS = {
    "gat": Formula(gat, _VARIANTS),
    "gatv2": Formula(gatv2, _VARIANTS),
    "transformer": Formula(
        transformer,
        [
            {"heads": 2, "use_edge_features": False, "gated_residual": True},
            {"heads": 3, "concat": False, "add_self_loops": True},
        ],
    ),
}
