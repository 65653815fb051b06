"""The private names of dependencies are in one module, and still do what it expects."""

import ast
import gzip
import inspect
import pydoc
import re

import pytest
import tensorflow as tf

import tfzoo
from tests.support import ROOT
from tfzoo import _compat

_PRIVATE_MODULES = re.compile(r"tensorflow\.python|keras\.src|pandas\.(io|core)\.|\._[a-z]")


def _private_names(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and not node.module.startswith("tfzoo"):
            paths = [f"{node.module}.{alias.name}" for alias in node.names]
            yield from filter(_PRIVATE_MODULES.search, paths)
        elif isinstance(node, ast.Attribute) and re.match(r"_[^_]|__internal__", node.attr):
            yield node.attr


def _defined_names(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr
        elif isinstance(node, ast.Constant | ast.keyword):
            # Set through `__dict__`, around Keras's tracking.
            yield node.arg if isinstance(node, ast.keyword) else node.value
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def test_no_other_module_reaches_for_a_private_name():
    files = [file for file in (ROOT / "tfzoo").rglob("*.py") if file.name != "_compat.py"]
    allowed = {name for file in files for name in _defined_names(file)}
    allowed |= {"_exit", "_replace", "_asdict"}.union(*_compat.INHERITED.values())
    found = {(file.name, name) for file in files for name in _private_names(file)}
    assert not {(file, name) for file, name in found if name not in allowed}


@pytest.mark.parametrize("path", _compat.INHERITED)
def test_inherited_attributes_exist(path):
    kind = pydoc.locate(path)
    for name in _compat.INHERITED[path]:
        if not hasattr(kind, name):
            assert f"self.{name} =" in "".join(map(inspect.getsource, kind.__mro__[:2])), name


def test_tracing_contexts(tmp_path):
    module = tf.Module()
    module.ask = tf.function(lambda: tf.constant([_compat.in_xla(), _compat.is_saving()]))
    assert module.ask().numpy().tolist() == [False, False]
    assert tf.function(module.ask.python_function, jit_compile=True)()[0]
    signature = tf.function(module.ask.python_function, input_signature=[])
    tf.saved_model.save(module, str(tmp_path), signature)
    assert tf.saved_model.load(str(tmp_path)).signatures["serving_default"]()["output_0"][1]
    assert not _compat.has_onednn_kernel("NoSuchOp")


def test_an_op_is_rewired():
    with tf.Graph().as_default():
        one = tf.constant(1.0)
        two = tf.constant(2.0)
        with tf.control_dependencies([one]):
            op = tf.identity(one).op
        _compat.replace_input(op, 0, two)
        _compat.replace_control_inputs(op, [two.op])
    assert op.inputs[0] is two
    assert op.control_inputs == [two.op]


def test_specs(recwarn):
    graph = tfzoo.graph([[1.0], [2.0]], [0], [1])
    assert _compat.structure_from_proto(_compat.structure_to_proto(graph.spec)) == graph.spec
    assert not recwarn
    assert _compat.unbatched(tf.TensorSpec([3, 2])) == tf.TensorSpec([2])
    assert len(_compat.dataset_components((tf.TensorSpec([]),) * 2, (1.0, 2.0))) == 2


def test_callbacks_that_see_batches():
    assert _compat.sees_batches(tf.keras.callbacks.TerminateOnNaN())
    assert not _compat.sees_batches(tf.keras.callbacks.EarlyStopping())


def test_a_file_is_decompressed(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"text"))
    with _compat.decompressed(tmp_path / "a.gz") as file:
        assert file.read() == b"text"


def test_the_atoms_contributions_add_up():
    from rdkit.Chem import MolFromSmiles, rdMolDescriptors

    ethanol = MolFromSmiles("CCO")
    crippen, polar, surface = _compat.atom_contributions(rdMolDescriptors, ethanol)
    assert len(crippen) == len(surface) == 3
    assert sum(polar) == pytest.approx(rdMolDescriptors.CalcTPSA(ethanol))
