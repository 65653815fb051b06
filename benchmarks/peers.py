"""Each PyTorch peer lives in an environment of its own, which is made on first use."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
TITLES = {"tfzoo": "tfzoo", "tfgnn": "TF-GNN", "pyg": "PyG", "dgl": "DGL", "pygt": "PyG Temporal"}

_FROM_PYPI = {
    "pyg": [["torch==2.13.0", "torch-geometric", "scipy", "pandas"]],
    # It asks for torch-sparse and torch-scatter, which need a compiler and which no row uses.
    "pygt": [
        ["torch==2.13.0", "torch-geometric", "scipy", "pandas"],
        ["--no-deps", "torch-geometric-temporal==0.56.2"],
    ],
}
_FROM_CONDA_FORGE = {
    "dgl": ["python=3.11", "dgl=*=py311*", "torchdata<0.10", "pandas", "pydantic"],
}


def interpreter(library: str) -> Path:
    """The Python that has `library`. `TFZOO_PEERS` moves the environments from `.peers`."""
    if library not in {**_FROM_PYPI, **_FROM_CONDA_FORGE}:
        return Path(sys.executable)
    folder = Path(os.environ.get("TFZOO_PEERS", ROOT / ".peers")) / library
    python = folder / "bin" / "python"
    finished = folder / "finished"
    if not finished.exists():
        if library in _FROM_PYPI:
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            for packages in _FROM_PYPI[library]:
                subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        else:
            create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", str(folder)]
            subprocess.run([*create, *_FROM_CONDA_FORGE[library]], check=True)
        finished.touch()
    return python


def environment(library: str, mode: str) -> dict[str, str]:
    """The process settings of a library's best mode."""
    values = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "NO_GCE_CHECK": "true"}
    values["TF_USE_LEGACY_KERAS"] = "1"
    if library in {**_FROM_PYPI, **_FROM_CONDA_FORGE}:
        # A thread limit for OpenBLAS would halve PyTorch's dense products.
        values = {name: value for name, value in values.items() if not name.startswith("OPENBLAS")}
        values.update(THP_MEM_ALLOC_ENABLE="1", DGLBACKEND="pytorch")
    elif mode == "threads=1":
        # What `train.threads=1` makes a launcher do.
        values.update(TF_NUM_INTRAOP_THREADS="1")
    elif mode.endswith("one_thread"):
        # And with `train.onednn=False`.
        values.update(TF_NUM_INTRAOP_THREADS="1", TF_ENABLE_ONEDNN_OPTS="0")
    return values
