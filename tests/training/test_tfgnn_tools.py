"""TF-GNN's Beam sampler and its runner."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn
from tensorflow_gnn import runner

import tfzoo
from tests.layers.cases import random_case
from tests.problems.tables import member_tables, written
from tests.support import assert_close, launch


def test_tables_to_samples_to_a_model_of_raw_columns(tmp_path):
    nodes, edges = member_tables()
    files, samples = written(tmp_path, nodes, edges[::3]), tmp_path / "samples"
    flags = [*files, "--label=kind", f"--output={samples}", "--fanouts=99,99", "--shards=2"]
    launch("sample", *flags)
    assert len(list(samples.glob("train.tfrecord-0000?-of-00002"))) == 2
    with pytest.raises(SystemExit, match="not empty"):
        launch("sample", *flags)

    # With every neighbour drawn, each seed gets its output on the whole graph.
    whole, data = (
        tfzoo.from_tables(nodes, edges[::3], "kind"),
        tfzoo.load_dataset("samples", path=samples),
    )
    model = tfzoo.create_model("gcn", data)
    for part in ("validation", "test"):
        assert data.score(model, part) == pytest.approx(whole.score(model, part), abs=1e-4)

    launch("train", f"--samples={samples}", f"--workdir={tmp_path}", "--config.train.epochs=20")
    predicted = tfzoo.predict(tmp_path, nodes=nodes, edges=edges[::3])["prediction"]
    assert pd.Series(predicted == nodes["kind"])[whole.split.test].mean() > 0.8


def test_sampling_leaves_a_users_folder_alone(tmp_path):
    (inputs := tmp_path / "inputs").mkdir()
    files = written(inputs, *member_tables())
    with pytest.raises(SystemExit, match="not empty"):
        launch("sample", *files, "--label=kind", f"--output={tmp_path}")
    assert (inputs / "nodes.csv").is_file()


def test_a_backbone_trains_under_the_runner(tmp_path):
    graphs = []
    for seed in range(16):
        case = random_case(seed)
        graph = case.replace(x=case.x + 2 * (seed % 2)).graph(tf.float32)
        graphs.append(graph.replace_features(context={"label": [seed % 2]}))
    records = [tfgnn.write_example(graph).SerializeToString() for graph in graphs]
    with tf.io.TFRecordWriter(str(tmp_path / "graphs")) as file:
        for record in records:
            file.write(record)
    examples = runner.TFRecordDatasetProvider(str(tmp_path / "graphs"))
    backbone = tfzoo.models.Stack("gat", units=8, dropout=0.0)
    result = runner.run(
        train_ds_provider=examples,
        model_fn=lambda spec: backbone,
        optimizer_fn=lambda: tf.keras.optimizers.Adam(0.05),
        trainer=runner.KerasTrainer(
            tf.distribute.get_strategy(), model_dir=str(tmp_path), restore_best_weights=False
        ),
        task=runner.GraphBinaryClassification("nodes", label_fn=runner.ContextLabelFn("label")),
        gtspec=graphs[0].spec.relax(num_nodes=True, num_edges=True),
        global_batch_size=8,
        epochs=15,
        model_exporters=[],
    )
    logits = result.trained_model(result.preprocess_model(tf.constant(records))[0])
    assert_close(logits[:, 0] > 0, np.arange(16) % 2)
