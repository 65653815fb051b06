"""The model card. Whatever came from a user stands in a code block, where it is only text."""

import json
import textwrap
from collections.abc import Mapping
from typing import Any

from tfzoo import graphs, tasks
from tfzoo.serving import privacy
from tfzoo.serving.by_id import BY_ID

_LISTED_NAMES = 100


def write(
    model: tasks.GraphModel, manifest: Mapping[str, Any], functions: Mapping[str, Any]
) -> str:
    """Markdown that says what the model is, how it scored and how to call it.

    Args:
      model: The one that is being exported.
      manifest: Its `tfzoo.json`.
      functions: Its traced signatures by name.
    """
    spec = model.spec
    names = list(spec.target.names)
    if len(names) > _LISTED_NAMES:
        names[_LISTED_NAMES:] = ["... (all are in tfzoo.json)"]
    summary = {"model": model.name, "task": spec.task, "weights": model.count_params()}
    sections = {
        "Model": _block({**summary, **manifest["model"]["options"]}),
        "Output columns": _block({spec.target.kind: names}),
        "Data": spec.credit and _block({"credit": spec.credit}),
        "Recipe": manifest["recipe"] and _block(manifest["recipe"]),
        "Metrics": manifest["metrics"] and _block(manifest["metrics"]),
        "What it holds of the data": textwrap.indent("\n".join(privacy.describe(manifest)), "    "),
        "Asking by id": _by_id(manifest, functions),
        "What a request's graph must hold": _hops(model, manifest["hops"]),
        "Steps left to the client": _client_steps(spec),
        "Signatures": "\n\n".join(_signature(*named) for named in functions.items()),
        "Example request": (
            "`example_request.json`, beside this card, holds a made-up graph. With the model "
            "served under the name `model`:\n\n"
            "    curl -d @example_request.json localhost:8501/v1/models/model:predict"
        ),
    }
    title = f"# Model card\n\nExported by tfzoo {manifest['tfzoo_version']}."
    return "\n\n".join([title, *(f"## {k}\n\n{text}" for k, text in sections.items() if text)])


def _block(values: Mapping[str, Any]) -> str:
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in values.items())
    return textwrap.indent("\n".join(lines), "    ")


def _hops(model: tasks.GraphModel, hops: int | None) -> str:
    if "dated" in model.spec.details:
        return (
            "For each example, the encoded sample of what lies strictly before its time. "
            "`tfzoo predict` draws that from the database or the tables, also with `--server`."
        )
    if tasks.TASKS[model.spec.task].rows not in ("node", "pair"):
        return ""
    if hops is None:
        return "The whole graph: a result can depend on any part of it."
    return (
        f"{hops} hops around the nodes that it asks about: every node within {hops} hops, "
        f"whichever way the edges point, and every edge of the nodes within {hops - 1}. With "
        "fewer, the answer may differ, and there is no error. `tfzoo.serving.Client` cuts "
        "this part."
    )


def _by_id(manifest: Mapping[str, Any], functions: Mapping[str, Any]) -> str:
    if "graph" not in manifest:
        return ""
    inputs = {name: ["ID"] for name in functions[BY_ID].structured_input_signature[1]}
    body = json.dumps({"signature_name": BY_ID, "inputs": inputs})
    obstacle = manifest["graph"]["new_node_obstacle"]
    new_node = (
        f"There is no signature for a new node, because {obstacle}."
        if obstacle
        else "`new_node` takes a row for each node that the graph lacks: its columns, and the ids "
        "of its neighbours as one line of CSV. An edge column is such a line too, or empty."
    )
    return (
        f"    curl -d '{body}' localhost:8501/v1/models/model:predict\n\n"
        f"`known` is false in the row of an unknown id, whose other outputs are blank. {new_node}"
    )


def _client_steps(spec: graphs.DataSpec) -> str:
    names = [step["name"] for step in graphs.host_steps(spec.transforms)]
    reasons = {name: graphs.TRANSFORMS[name].host_only or "precedes one below" for name in names}
    lead = "A request carries the graph after these steps, which `tfzoo predict` runs:"
    return f"{lead}\n\n{_block(reasons)}" if reasons else ""


def _signature(name: str, function: Any) -> str:
    sides = {"input": function.structured_input_signature[1], "output": function.structured_outputs}
    rows = [
        f"| {side} | `{key}` | {value.dtype.name} | {value.shape} |".replace("None", "?")
        for side, values in sides.items()
        for key, value in values.items()
    ]
    return "\n".join([f"### `{name}`", "", "| | Name | Type | Shape |", "|---|---|---|---|", *rows])
