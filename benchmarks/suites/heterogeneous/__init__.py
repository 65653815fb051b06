"""Training steps of RGCN and HAN, on random graphs of the shape of AIFB, WN18RR and ACM."""

import numpy as np

from benchmarks.row import Arrays, Row

# RGCN on one-hot ids, in two layers.
AIFB_UNITS = 16
# Embeddings, one RGCN layer without the batch's own edges, and ComplEx under a sampled softmax.
WN18RR_UNITS = 64
BATCH = 4096
NEGATIVES = 1024
COMPLETION_DROPOUT = 0.2
# The peers get their metapaths ready-made. PyG fixes the semantic width at `HAN_UNITS`.
HAN_UNITS = 64
HEADS = 8
FAN_OUT = 20
HAN_DROPOUT = 0.6


def _skewed(rng: np.random.Generator, count: int, draws: int, offset: float) -> np.ndarray:
    popularity = rng.permutation(1 / (np.arange(count) + offset))
    return rng.choice(count, draws, p=popularity / popularity.sum())


def _triples(entities: int, relations: int, count: int) -> Arrays:
    rng = np.random.default_rng(0)
    head = rng.permutation(np.arange(count) % entities)
    columns = head, _skewed(rng, relations, count, 1), _skewed(rng, entities, count, 100)
    triples = np.unique(np.stack(columns, axis=1), axis=0)
    return {"triples": triples, "entities": np.array(entities), "relations": np.array(relations)}


def _labels(nodes: int, classes: int, train: int) -> Arrays:
    rng = np.random.default_rng(0)
    return {"labels": rng.integers(classes, size=nodes), "train": rng.permutation(nodes)[:train]}


def aifb() -> Arrays:
    return {**_triples(8285, 45, 29_043), **_labels(8285, 4, 112)}


def wn18rr() -> Arrays:
    return _triples(40_943, 11, 86_835)


def acm() -> Arrays:
    """Papers' words, their links to authors and subjects, and the two capped metapaths."""
    rng = np.random.default_rng(0)
    papers = 4019
    arrays = {"x": (rng.random((papers, 1902)) < 0.0445).astype(np.float32)}
    for name, count, links, offset in (("author", 7167, 13_407, 300), ("subject", 60, papers, 1)):
        paper = np.arange(links) % papers
        other = _skewed(rng, count, links, offset)
        has = np.zeros((count, papers), bool)
        has[other, paper] = True
        near = (np.flatnonzero(has[other[paper == p]].any(axis=0)) for p in range(papers))
        kept = [np.union1d(rng.permutation(row)[:FAN_OUT], [p]) for p, row in enumerate(near)]
        target = np.repeat(np.arange(papers), [len(row) for row in kept])
        arrays[name] = np.stack([paper, other])
        arrays[f"{name}_metapath"] = np.stack([np.concatenate(kept), target])
    return {**arrays, **_labels(papers, 3, 60)}


_OURS = {"tfzoo": ["default"]}

ROWS = [
    Row("rgcn_aifb_step", "entities", aifb, {**_OURS, "pyg": ["cached"], "dgl": ["sorted"]}, 10),
    Row("rgcn_wn18rr_step", "completion", wn18rr, {**_OURS, "pyg": ["loop"], "dgl": ["sorted"]}, 3),
    Row("han_acm_step", "han", acm, {**_OURS, "pyg": ["edges"], "dgl": ["default"]}, 10),
]
