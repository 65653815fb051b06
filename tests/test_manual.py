"""The manual's code runs, its links lead somewhere, and its tables are the committed results."""

import os
import re
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from benchmarks import tables
from tests.support import DATA, ROOT, python
from tfzoo import training

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, tmp_path):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http)([^)#]+)", re.sub(r"(?s)```.*?```", "", text)):
        assert (page.parent / link).exists(), link
    if re.search(r"(?m)^```(python|bash)|^tfzoo ", text):
        (tmp_path / "saved_models").symlink_to(ROOT / "saved_models")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        settings = {"PYTHONPATH": str(ROOT), "PATH": path} | (
            {"TFZOO_DATA_DIR": str(DATA)} if DATA else {}
        )
        # This process set the variable by importing tfzoo, and a reader's has not.
        bare = {key: value for key, value in os.environ.items() if key != "TF_USE_LEGACY_KERAS"}
        result = python("-m", "tests.run_page", page, cwd=tmp_path, env=bare | settings)
        assert result.returncode == 0, result.stderr[-3000:]


@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_a_notebook_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(
        notebook, timeout=600, resources={"metadata": {"path": tmp_path}}
    ).execute()
    assert any(
        "image/png" in out.get("data", {})
        for cell in notebook.cells
        for out in cell.get("outputs", ())
    )


def test_the_tables_are_the_committed_results():
    for name, table in tables.pages().items():
        assert table in (ROOT / "docs" / name).read_text(), "run python -m benchmarks.tables"
    measured = {file.stem for file in (tables.RESULTS / "recipes").glob("*.json")}
    assert measured == set(training.recipe_names())
