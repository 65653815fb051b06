"""The Markdown tables of the manual, from measurements.

`python -m benchmarks.tables` rewrites them in docs/ from the files in benchmarks/results.
"""

import json
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from benchmarks import suites
from benchmarks.peers import ROOT, TITLES

RESULTS = ROOT / "benchmarks" / "results"
_FRACTIONS = ("accuracy", "macro_f1", "micro_f1", "auc", "average_precision")


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def speed(results: Mapping[str, Mapping[str, Any]]) -> str:
    """A table for the steady state, and one for preparing data, each with a mean of its own."""
    once = {row.name for rows in suites.rows_by_suite().values() for row in rows if row.prepares}
    parts = {
        "Steady state": {name: row for name, row in results.items() if name not in once},
        "Once for a data set": {name: row for name, row in results.items() if name in once},
    }
    return "\n\n".join(f"### {title}\n\n{_ratios(rows)}" for title, rows in parts.items() if rows)


def _ratios(results: Mapping[str, Mapping[str, Any]]) -> str:
    """Milliseconds for each library, and tfzoo against the fastest of the others."""
    libraries = [name for name in TITLES if any(name in row for row in results.values())]
    lines = []
    ratios = []
    for name, row in results.items():
        cells = [_digits(row[library]["ms"]) if library in row else "" for library in libraries]
        others = [result for library, result in row.items() if library != "tfzoo"]
        pair = [row["tfzoo"]] if "tfzoo" in row else []
        pair += sorted(others, key=lambda result: result["ms"])[:1]
        if len(pair) == 2:
            ratios.append(pair[1]["ms"] / pair[0]["ms"])
        memory = " / ".join(f"{r['peak_mb']:,.0f}" for r in pair)
        first = " / ".join(f"{r['first_s']:.1f}" for r in pair)
        lines.append(
            [name, *cells, f"**{ratios[-1]:.2f}**" if len(pair) == 2 else "", memory, first]
        )
    header = ["Row", *(f"{TITLES[k]} ms" for k in libraries), "Ratio", "Peak MB", "Cold start s"]
    mean = statistics.geometric_mean(ratios) if ratios and min(ratios) > 0 else None
    summary = f"\n\nGeometric mean of the {len(ratios)} ratios: **{mean:.2f}**." if mean else ""
    return _markdown(header, lines) + summary


def accuracy(results: Mapping[str, Mapping[str, Any]]) -> str:
    """Each recipe's test score beside a trivial guess and the published figure."""
    lines = []
    for name, result in results.items():
        metric = result["metric"]
        scale, places = (100, 1) if metric in _FRACTIONS else (1, 3)
        values = [run["test"][metric] * scale for run in result["runs"]]
        spread = f" ± {statistics.stdev(values):.{places}f}" if len(values) > 1 else ""
        trivial = [
            f"{scores[metric] * scale:.{places}f} ({guess})"
            for guess, scores in result["trivial"].items()
            if metric in scores
        ]
        lines.append(
            [
                f"`{name}`",
                metric,
                f"**{statistics.mean(values):.{places}f}**{spread}",
                "; ".join(trivial),
                result["published"] or "none",
                f"{result['protocol']}; {len(values)} {result['varied']}{'s' * (len(values) > 1)}",
                _digits(statistics.median(run["cpu_seconds"] for run in result["runs"])),
            ]
        )
    header = ["Recipe", "Metric", "Test", "Trivial", "Published", "Protocol", "CPU s a run"]
    return _markdown(header, lines)


def problems(results: Mapping[str, Any]) -> str:
    """Each contender's mean test scores and seconds on users' problems."""
    lines = []
    for problem, contenders in results.items():
        for contender, runs in contenders.items():
            means = {key: statistics.mean(run[key] for run in runs) for key in runs[0]}
            seconds = f"{means.pop('seconds'):.0f}"
            scores = [f"{k} {v:,.0f}" if v > 1 else f"{k} {v:.3f}" for k, v in means.items()]
            lines.append([f"`{problem}`", contender, ", ".join(scores), str(len(runs)), seconds])
    return _markdown(["Problem", "Model", "Test", "Seeds", "CPU s"], lines)


def pages() -> dict[str, str]:
    """What each page's table should be."""
    recipes = sorted((RESULTS / "recipes").glob("*.json"))
    return {
        "results.md": accuracy({file.stem: json.loads(file.read_text()) for file in recipes}),
        "table-model.md": problems(json.loads((RESULTS / "problems.json").read_text())),
        "benchmarks.md": speed(json.loads((RESULTS / "speed.json").read_text())),
    }


def main() -> None:
    for name, table in pages().items():
        page = ROOT / "docs" / name
        before, _, after = re.split(
            r"(?s)(?<=<!-- table -->\n)(.*)(?=<!-- end -->)", page.read_text()
        )
        page.write_text(f"{before}{table}\n{after}")
        print(table, end="\n\n")


if __name__ == "__main__":
    main()
