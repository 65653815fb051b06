import io
import tarfile

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.layers.test_temporal import randomized
from tests.problems.temporal import BONES, skeleton_problem, waves
from tests.support import assert_close, serving_folder
from tfzoo import graphs
from tfzoo.data.builders import msr_action3d
from tfzoo.data.problems.skeleton import skeleton_data
from tfzoo.graphs.temporal.skeletons import sequences_graph

SMALL = {"units": [4, 4, 8], "kernel_size": 3, "dropout": 0.0}


def positions(graph):
    return graph.node_sets["frames"][tfgnn.HIDDEN_STATE].numpy()


@pytest.mark.parametrize("frames", [None, 7])
def test_a_sequence_has_one_result_alone_batched_and_padded(frames):
    model = randomized(tfzoo.create_model("st_gcn", skeleton_problem(), frames=frames, **SMALL))
    sequences = [*waves(3)[0], waves(1)[0][0][:1]]
    alone = np.concatenate([model(sequences_graph([frames])) for frames in sequences])
    batch = sequences_graph(sequences)
    padded = graphs.pad(batch, tfgnn.SizeConstraints(7, {"frames": 90}, {}))
    assert_close(model(batch), alone, 1e-4)
    assert_close(model(padded)[:4], alone, 1e-4)
    assert_close(model(sequences_graph([3 * frames + 5 for frames in sequences])), alone, 1e-3)
    assert_close(model(padded, training=True)[:4], model(batch, training=True), 1e-3)


def test_resampling_is_linear_in_time():
    model = randomized(tfzoo.create_model("st_gcn", skeleton_problem(), frames=7, **SMALL))
    first, last = waves(1)[0][0][[0, 2]]
    short, long = (sequences_graph([np.linspace(first, last, count)]) for count in (3, 11))
    assert_close(model(short), model(long), 1e-3)


@pytest.mark.parametrize("kernel_size", [1, 3])
def test_narrow_strided_blocks_train(kernel_size):
    """As convolutions, these shapes' gradients corrupt oneDNN's heap."""
    data = skeleton_data(waves(20)[0], BONES, waves(20)[1])
    model = tfzoo.create_model("st_gcn", data, units=[4, 8], kernel_size=kernel_size)
    losses = model.fit(data.train, epochs=20, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_it_tells_movements_apart():
    sequences, labels = waves(60)
    data = skeleton_data(sequences, BONES, labels)
    model = tfzoo.create_model("st_gcn", data, units=[8], kernel_size=3, learning_rate=0.02)
    model.fit(data.train, epochs=15, verbose=0)
    assert data.score(model, "test")["accuracy"] == 1
    assert (model.backbone.blocks[0].spatial.importance.numpy() != 1).all()


def test_only_training_sequences_are_varied():
    data, rows = skeleton_problem(), np.array([3])
    ((plain, *_),), ((varied, *_),) = data.examples(rows), data.examples(rows, training=True)
    assert_close(positions(plain), waves()[0][3])
    assert not np.isin(positions(varied), positions(plain)).any()


def test_missing_coordinates_are_interpolated_and_mistakes_named():
    frames = np.arange(4.0)[:, None, None] * np.ones((4, 5, 2))
    broken = np.insert(frames, 2, np.nan, axis=0)
    broken[1, 3, 0] = np.nan
    assert_close(positions(sequences_graph([broken])), frames)
    broken[:, 4] = np.nan
    with pytest.raises(tfzoo.InputError, match="Sequence 1 never has joint 4"):
        sequences_graph([frames, broken])
    with pytest.raises(tfzoo.InputError, match="same joints"):
        sequences_graph([frames, frames[:, :3]])
    model = tfzoo.create_model("st_gcn", skeleton_problem(), **SMALL)
    with pytest.raises(tf.errors.InvalidArgumentError, match="empty, or not finite"):
        model(
            graphs.temporal.skeletons.frames_graph(
                tf.constant(broken, tf.float32), tf.constant([5])
            )
        )


def test_msr_action3d_is_repaired_and_split_by_subject(data_dir):
    data = tfzoo.load_dataset("msr_action3d", data_dir)
    assert [len(rows) for rows in vars(data.split).values()] == [232, 59, 275]
    assert len(data.spec.target.names) == 20 and len(msr_action3d.BONES) == 19
    assert positions(data.graph).max() < 500 and positions(data.graph).any(axis=(1, 2)).all()
    whole = tfzoo.load_dataset("msr_action3d", data_dir, validation_subject=None).split
    assert (len(whole.train), whole.test.tolist()) == (271, data.split.test.tolist())
    archive = data_dir / "msr_action3d" / "msr_action3d_skeleton.tar.gz"
    assert msr_action3d.content_digest(archive) == msr_action3d.CONTENT_SHA256


def test_a_download_of_other_recordings_is_refused(tmp_path, monkeypatch):
    (tmp_path / "msr_action3d").mkdir()
    path, text = tmp_path / "msr_action3d" / "msr_action3d_skeleton.tar.gz", b"1 2 8 1\n" * 40
    with tarfile.open(path, "w:gz") as archive:
        for name in ("a01_s01_e01", "a02_s09_e01", "a02_s02_e01"):
            member = tarfile.TarInfo(f"repository/msraction3d/{name}_skeleton.txt")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    monkeypatch.setenv("TFZOO_CACHE_DIR", str(tmp_path / "cache"))
    with serving_folder(tmp_path) as address:
        monkeypatch.setenv("TFZOO_DATA_MIRROR", address)
        with pytest.raises(tfzoo.InputError, match="checksum is wrong"):
            tfzoo.load_dataset("msr_action3d")
        monkeypatch.setattr(msr_action3d, "CONTENT_SHA256", msr_action3d.content_digest(path))
        assert_close(positions(tfzoo.load_dataset("msr_action3d").graph)[0, 0], [1, 2, 2])
