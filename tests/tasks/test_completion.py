import json

import hypothesis
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import tensorflow as tf
from hypothesis import strategies as st

import tfzoo
from tests.problems.heterogeneous import facts
from tests.serving.loading import Refused, serve
from tests.support import assert_close, launch
from tfzoo import graphs
from tfzoo.data.problems import completion
from tfzoo.graphs.triples import with_questions
from tfzoo.tasks.ranking import filtered_ranks


@pytest.fixture(scope="module")
def data():
    """With a relation that has several answers."""
    near = [(head, "near", tail) for head, relation, tail in facts() if relation != "opposite"]
    return completion.triple_data([np.r_[facts(), near]])


@hypothesis.given(st.integers(0, 999), st.integers(1, 5))
def test_ranks_are_filtered_and_ties_share_theirs(seed, levels):
    rng = np.random.default_rng(seed)
    scores, true = rng.integers(levels, size=9).astype("f"), rng.permutation(9)[: seed % 4 + 1]
    rivals = np.delete(scores, true)
    expected = scipy.stats.rankdata(-np.r_[scores[true[0]], rivals])[0]
    assert filtered_ranks(tf.constant([[*true, -1]]), tf.constant([scores]))[0] == expected


def test_metrics_cover_heads_and_tails_in_steps_of_bounded_size(data, monkeypatch):
    model, true = tfzoo.create_model("rgcn", data, units=4), set(map(tuple, data.labels))
    ranks = []
    for h, r, t in data.labels[data.split.test]:
        tails, heads = model(with_questions(data.graph, [h, t], [r, r + 5])).numpy()
        ranks.append(1 + sum(tails[e] > tails[t] and (h, r, e) not in true for e in range(12)))
        ranks.append(1 + sum(heads[e] > heads[h] and (e, r, t) not in true for e in range(12)))
    monkeypatch.setattr(completion, "SCORES_PER_STEP", 80)
    examples = data.examples(data.split.test)
    assert max(len(labels) for _, labels, _ in examples) == 6
    scores = model.evaluate(examples, verbose=0, return_dict=True)
    assert_close(scores["mrr"], np.mean(1 / np.array(ranks)))
    assert_close(scores["hits_at_3"], np.mean(np.array(ranks) <= 3))


@pytest.mark.parametrize("inverse_relations", [False, True])
@pytest.mark.parametrize("decoder", ["distmult", "complex"])
def test_decoders_equal_their_formulas(data, decoder, inverse_relations):
    options = {"decoder": decoder, "inverse_relations": inverse_relations}
    model = tfzoo.create_model("rgcn", data, units=4, **options)
    model.head.own_terms.assign(np.arange(10) / 10)
    x = model.encode(data.graph).node_sets["nodes"]["hidden_state"].numpy()
    r = model.head.vectors.numpy()
    if decoder == "complex":
        x, r = x[:, :2] + 1j * x[:, 2:], r[:, :2] + 1j * r[:, 2:]
    tails = (x[3] * r[1] * x.conj()).sum(1)
    heads = (x[3] * r[6] * x.conj() if inverse_relations else x * r[1] * x[3].conj()).sum(1)
    expected = np.real([tails, heads]) + np.outer([1, 6], np.arange(12) == 3)
    assert_close(model(with_questions(data.graph, [3, 3], [1, 6])), expected)


def test_no_triple_is_an_edge_or_a_known_answer_while_it_is_asked_for(data):
    train = set(map(tuple, data.labels[data.split.train]))
    asked = []
    for graph, labels, _ in data.train:
        entity, question = (graphs.readout_nodes(graph, k).numpy() for k in ("entity", "question"))
        rows = list(zip(entity[::2], question[::2], labels.numpy()[::2], strict=True))
        batch = {(h, r, answers[0]) for h, r, answers in rows}
        assert {(h, r, t) for h, r, answers in rows for t in answers if t >= 0} <= train
        for name, step in (("edges", 1), ("edges_reversed", -1)):
            edges = graph.edge_sets[name]
            listed = np.c_[edges.adjacency.source, edges["relation"], edges.adjacency.target]
            assert set(map(tuple, listed[edges["weight"] > 0, ::step])) == train - batch
        asked += batch
    assert sorted(asked) == sorted(train)


def test_columns_follow_the_ids_in_any_graph(data):
    model = tfzoo.create_model("rgcn", data, units=4, depth=0)
    nodes = {"nodes": {"id": ["007", "002"]}, "questions": {"relation": [4]}}
    none = np.zeros(0, int)
    part = graphs.heterogeneous_graph(
        nodes, {"edges": ("nodes", none, "nodes", none, {"relation": none})}
    )
    (scores,), (whole,) = (
        model(with_questions(part, [0], [0])).numpy(),
        model(with_questions(data.graph, [7], [4])),
    )
    assert_close(scores[[2, 7]], whole.numpy()[[2, 7]])
    assert (np.delete(scores, [2, 7]) < -1e20).all()


def test_it_learns_against_a_few_negatives():
    data = completion.triple_data([facts(24)])
    options = {"units": 16, "negatives": 8, "dropout": 0.0, "learning_rate": 0.03}
    model = tfzoo.create_model("rgcn", data, **options)
    model.fit(data.train, epochs=30, verbose=0)
    (guess,) = tfzoo.evaluation.baseline_scores(data).values()
    assert data.score(model, "test")["mrr"] > 0.5 > guess["mrr"]


def test_xla_ranks_alike(data):
    model = tfzoo.create_model("rgcn", data, units=4)
    expected = data.score(model, "test")
    model.compile(jit_compile=True)
    assert data.score(model, "test") == pytest.approx(expected, 1e-4)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triples")
    pd.DataFrame(facts()[:, [0, 2, 1]]).to_csv(folder / "facts.csv", header=False, index=False)
    flags = ["--columns=head,tail,relation", "--config.train.epochs=2"]
    launch("train", f"--triples={folder}/facts.csv", f"--workdir={folder}/run", *flags)
    return folder / "run"


def predicted(run, text):
    (run / "asked.csv").write_text(text)
    launch("predict", f"--model={run}", f"--triples={run}/asked.csv", f"--output={run}/out.csv")
    return pd.read_csv(run / "out.csv", dtype={"head": str, "tail": str})


def named(run, signature, **inputs):
    inputs = {
        k: np.int32(v) if k == "k" else np.array(v, bytes).astype(object) for k, v in inputs.items()
    }
    return serve(tfzoo.serving.locate(run), signature, inputs)


def test_the_launcher_and_the_export_give_the_same_new_answers(run):
    assert {"mrr", "hits_at_10"} < json.loads((run / "metrics.json").read_text())["test"].keys()
    table = predicted(run, "003,next,?\n,next,003\n004,opposite,004\n")
    known = graphs.triples.KnowledgeGraph.from_spec(tfzoo.load_model(run).spec)
    assert [3, 1, 4] in known.triples.tolist()
    for row, given, wanted in ((1, "heads", "tails"), (2, "tails", "heads")):
        answer = named(run, wanted, **{given: ["003"]}, relations=["next"], k=10)
        ours = table[table["row"] == row]
        assert [name.decode() for name in answer["entities"][0]] == list(ours[wanted[:-1]])
        assert_close(answer["scores"][0], ours["score"], 1e-4)
    assert "004" not in list(table[table["row"] == 1]["tail"])
    answer = named(run, "score", heads=["004"], relations=["opposite"], tails=["004"])
    assert_close(answer["scores"], table[table["row"] == 3]["score"], 1e-4)
    assert named(run, "embed", entities=["000", "011"])["embeddings"].shape == (2, 64)


def test_no_fact_of_the_file_is_a_new_answer(run):
    known = {tuple(fact) for fact in facts()}
    table = predicted(run, "".join(f"{head},{relation},?\n" for head, relation, _ in known))
    assert len(table) == 10 * len(known)
    assert not known & set(zip(table["head"], table["relation"], table["tail"], strict=True))
    heads, relations, tails = facts().T
    answer = named(run, "heads", tails=tails, relations=relations, k=12)
    assert not (answer["entities"].astype(str) == heads[:, None]).any()


def test_unknown_names_are_refused(run):
    with pytest.raises(SystemExit, match=r"row 2: '3' is no entity"):
        predicted(run, "003,next,?\n3,next,?\n")
    with pytest.raises(Refused, match="no such relation"):
        named(run, "tails", heads=["003"], relations=["nest"], k=1)
    with pytest.raises(Refused, match="one name a row"):
        named(run, "tails", heads=["003", "004"], relations=["next"], k=1)


def texts(data):
    relations = data.spec.details["relations"]["edges"]
    return {(data.ids[h], relations[r], data.ids[t]) for h, r, t in data.labels}


@pytest.mark.parametrize(
    ("top", "line", "options"),
    [
        ("", "{0}\t{1}\t{2}\n", {}),
        ("", "{0};{2};{1}\r\n", {"columns": "head, tail, relation"}),
        ("\ufeffMy facts,,\n\nObject,Subject,Predicate\n", "{2}, {0}, {1}\n\n", {}),
        ("a,why,b,how\n", "{0},x,{2},{1}\n", {"columns": ["a", "How", "b"]}),
        ("a,how,b\n", "{0},{1},{2}\n{0},{1},{2}\n", {"header": True}),
    ],
)
def test_files_as_people_save_them(top, line, options, tmp_path):
    file = tmp_path / "facts.txt"
    file.write_bytes((top + "".join(line.format(*fact) for fact in facts())).encode())
    data = tfzoo.from_triples(file, **options)
    assert texts(data) == set(map(tuple, facts()))
    assert len(data.labels) == len(facts())


@pytest.mark.parametrize(
    ("top", "line", "message"),
    [
        ("a,how,b\n", "{0},{1},{2}\n", "Say whether that is a header"),
        ("", "{0},{2},{1}\n", "Give the order of its columns"),
        ("", "{0},{2}\n", "has 2 columns"),
        ("000,next,001\n000,,001\n", "{0},{1},{2}\n", "row 2: the cell is empty"),
    ],
)
def test_a_file_that_could_be_misread_gets_a_message(top, line, message, tmp_path):
    (tmp_path / "facts.csv").write_text(top + "".join(line.format(*fact) for fact in facts()))
    with pytest.raises(tfzoo.InputError, match=message):
        tfzoo.from_triples(tmp_path / "facts.csv")


def test_a_folder_of_n_triples_keeps_its_split_and_leaks_nothing(tmp_path):
    first, second, third = (
        "<a:x> <a:p> _:b .\n",
        '_:b <a:p> "two words"@en .\n',
        "_:b <a:p> _:b .\n",
    )
    for name, text in {"train": first, "valid": second, "test": first + third}.items():
        (tmp_path / f"{name}.nt").write_text(text)
    data = tfzoo.from_triples(tmp_path)
    assert list(data.ids) == ['"two words"@en', "_:b", "a:x"]
    assert [len(rows) for rows in vars(data.split).values()] == [1, 1, 1]
