"""What a finished run leaves: an export, scores beside baselines, and a report."""

import dataclasses
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import tensorflow_gnn as tfgnn
from matplotlib.figure import Figure
from ml_collections import ConfigDict

from tfzoo import _versions, evaluation, graphs, serving, tasks
from tfzoo import data as datasets
from tfzoo._discovery import resolve
from tfzoo.errors import InputError
from tfzoo.evaluation import plots
from tfzoo.evaluation.comparison import MODEL, WITHOUT_EDGES
from tfzoo.evaluation.links import popularity_stands_in
from tfzoo.evaluation.report import html_report
from tfzoo.tasks.heads.link import is_recommendation
from tfzoo.training import fitting, known_links, last_fit, reporting
from tfzoo.training import workdir as files
from tfzoo.training.config import plain


def write(
    config: ConfigDict,
    data: datasets.Data,
    model: tasks.GraphModel,
    folder: Path,
    seed: int,
    history: Sequence[Mapping[str, float]],
) -> None:
    """Exports first, so that nothing after it can lose the model; `metrics.json` comes last.

    Args:
      config: The run's.
      data: What it trained on.
      model: With the weights of its best epoch.
      folder: The workdir.
      seed: For the model without edges.
      history: Each epoch's logs.
    """
    tfgnn.write_schema(data.spec.schema, str(folder / files.SCHEMA))
    if model.distribute_strategy.num_replicas_in_sync > 1:
        model = model.plain_copy()
    model = fitting.calibrated(config, data, model)
    cards = evaluation.scorecards(data, model)
    scores = {part: card.scores() for part, card in cards.items()}
    known_links.keep(data, folder)
    model = last_fit.model_to_export(config, data, model, folder, history, saves=True)
    # A kill may have come after this run's export, or `tfzoo export` may have saved an early epoch.
    if export_problem(folder) or serving.read_manifest(folder)["metrics"] != scores:
        serving.export(model, folder / files.EXPORT, recipe=plain(config), metrics=scores)
    serving.write_deployment(folder)
    curve = plots.learning_curves(history)
    curve.savefig(folder / files.CURVE)
    figures = {"Learning": curve, **write_outputs(data, model, folder)}

    *_, part = cards
    rivals = {MODEL: cards[part]}
    if config.train.baseline and not popularity_stands_in(data):
        bare = _without_edges(config, data, seed)
        files.write_json(
            folder / files.BASELINE, {part: card.scores() for part, card in bare.items()}
        )
        rivals[WITHOUT_EDGES] = bare[part]
    rivals |= evaluation.baseline_scorecards(data, part)
    comparison = evaluation.compare(rivals, part, model.head.objective.main_metric)
    files.write_json(folder / files.COMPARISON, dataclasses.asdict(comparison))
    page = html_report(
        data,
        model,
        comparison,
        cards[part].rows,
        figures=figures,
        commands=_commands(config, data.spec),
        contents=serving.contents(folder),
    )
    _versions.write_text(folder / files.REPORT, page)
    files.write_json(folder / files.METRICS, scores)


def _without_edges(
    config: ConfigDict, data: datasets.Data, seed: int
) -> dict[str, evaluation.Scorecard]:
    options = fitting.chosen_model(config, data)
    changes = tasks.TASKS[data.spec.task].without_edges or {}
    bare = data if changes else data.without_edges()
    # Without edges, its further blocks only cost time.
    shallow = {"depth": min(options["depth"], 1)} if options["name"] == "tabular" else {}
    model = fitting.build_model(config, bare, seed, {**options, **shallow, **changes})
    fitting.fit(config, bare, model, [fitting.early_stopping(config, bare)])
    return evaluation.scorecards(bare, fitting.calibrated(config, bare, model))


def write_outputs(data: datasets.Data, model: tasks.GraphModel, folder: Path) -> dict[str, Figure]:
    """Leaves what is particular to the task, such as embeddings, and returns its pictures."""
    outputs = tasks.TASKS[data.spec.task].outputs
    figures = {}
    for name, output in (resolve(outputs)(data, model) if outputs else {}).items():
        if isinstance(output, pd.DataFrame):
            datasets.write_table(output, folder / name)
        else:
            output.savefig(folder / name)
            figures[Path(name).stem.capitalize()] = output
    return figures


def _commands(config: ConfigDict, spec: graphs.DataSpec) -> list[str]:
    """With made-up file names, as a report is passed on."""
    form = datasets.FORMATS.get(config.data.name)
    given = plain(config.data)
    commands = ["tfzoo evaluate --workdir=."]
    if form and form.predictor:
        names = [flag.name for flag in form.flags if flag.kind == "file" and given.get(flag.name)]
        inputs = " ".join(_file_flag(name, given.get(name)) for name in (*names, form.file.name))
        commands.insert(0, f"tfzoo predict --model=export {inputs} --output=predictions.csv")
    if is_recommendation(spec):
        commands.insert(0, "tfzoo recommend --model=. --output=recommendations.csv")
    request = f"{files.EXPORT}/1/assets.extra/example_request.json"
    return [
        *commands,
        "docker compose up",
        f"curl -d @{request} localhost:8501/v1/models/model:predict",
    ]


def _file_flag(name: str, value: Any) -> str:
    several = ",".join(f"{key}=FILE" for key in value) if isinstance(value, Mapping) else "FILE"
    return shlex.quote(f"--{name}={several}")


def summary(folder: Path) -> str:
    """A finished run's last lines."""
    scores = files.read_json(folder / files.METRICS)
    baseline = files.read_json(folder / files.BASELINE)
    comparison = files.read_json(folder / files.COMPARISON)
    lines = [str(evaluation.Comparison(**comparison))] if comparison else []
    for part, values in scores.items():
        beside = f" (without edges: {reporting.describe(baseline[part])})" if baseline else ""
        lines.append(f"{part}: {reporting.describe(values)}{beside}")
    lines += serving.contents(folder)
    lines += [f"report: {folder / files.REPORT}"] * (folder / files.REPORT).exists()
    return "\n".join([*lines, f"export: {serving.locate(folder)}"])


def export_problem(folder: Path) -> str | None:
    """Why a run's newest export cannot be used, if it cannot."""
    try:
        serving.check_export(folder / files.EXPORT)
    except InputError as error:
        return str(error)
    return None
