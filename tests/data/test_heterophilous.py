import numpy as np
import pytest

import tfzoo


@pytest.mark.parametrize(
    ("name", "file", "nodes", "pairs", "classes"),
    [
        ("minesweeper", "minesweeper", 10_000, 39_402, 2),
        ("tolokers", "tolokers", 11_758, 519_000, 2),
        ("squirrel", "squirrel_filtered", 2_223, 46_998, 5),
    ],
)
def test_sizes_are_the_papers_and_splits_the_files(name, file, nodes, pairs, classes, data_dir):
    data = tfzoo.load_dataset(name, data_dir, fold=3)
    assert (len(data.labels), len(data.spec.target.names), data.folds) == (nodes, classes, 10)
    assert data.graph.edge_sets["edges"].total_size == 2 * pairs
    with np.load(data_dir / "heterophilous" / f"{file}.npz") as raw:
        np.testing.assert_array_equal(data.labels, raw["node_labels"])
        for rows, part in zip(vars(data.split).values(), ("train", "val", "test"), strict=True):
            np.testing.assert_array_equal(rows, np.flatnonzero(raw[f"{part}_masks"][3]))
