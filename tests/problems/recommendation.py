import numpy as np
import pandas as pd

import tfzoo
from tests.problems import Problem
from tfzoo import graphs


def purchases(users=90, items=60, each=10, tastes=3):
    """Each user buys within one taste. Users come and go, and share their numbers with items."""
    rng = np.random.default_rng(0)
    bought = [tastes * rng.permutation(items // tastes)[:each] + k % tastes for k in range(users)]
    columns = {"userId": np.arange(users).repeat(each), "movieId": np.concatenate(bought)}
    return pd.DataFrame({**columns, "when": np.arange(users * each)})


def with_columns(users=90, items=60):
    """Tables that tell each one's taste."""
    tastes = np.array(["drama", "horror", "western"])
    return {
        "user": pd.DataFrame({"userId": range(users), "likes": tastes[np.arange(users) % 3]}),
        "movie": pd.DataFrame({"movieId": range(items), "genre": tastes[np.arange(items) % 3]}),
    }


def _asking(users, movies):
    pairs = {"source": ("user", users), "target": ("movie", movies)}
    return lambda data: graphs.with_readout(data.graph, pairs)


PROBLEMS = {
    "recommendation": Problem(
        lambda: tfzoo.from_tables(with_columns(), purchases(), time="when", verbose=False),
        {"recommender": {"embedding_units": 8}, "lightgcn": {"embedding_units": 8, "depth": 2}},
        request=_asking([0, 5, 0], [3, 2, 3]),
        row=_asking([1], [4]),
    )
}
