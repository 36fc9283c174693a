"""Results as small tables of text, which every output format then draws in its own way."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qexp.results.comparison import Comparison, main_name, ordered
from qexp.results.stored import Run

SIDE_BY_SIDE = 3
"""Up to this many groups get a column each. More get a row each, and the main metrics only."""
_ARROWS = {"higher": " ↑", "lower": " ↓"}


class Grid(NamedTuple):
    """A titled table of plain text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def number(value: float, error: float | None = None) -> str:
    """Format a value to four digits or, with its error, to that error's second digit."""
    if not error or error < 1e-9 * abs(value):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
    decimals = 1 - math.floor(math.log10(error))
    if decimals > 7:
        return f"{value:.3g} ± {error:.2g}"
    return f"{value:,.{max(decimals, 0)}f} ± {error:,.{max(decimals, 0)}f}"


def text(value: Any) -> str:
    """Format a config value."""
    if isinstance(value, list):
        return f"[{', '.join(map(text, value))}]"
    return "-" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def run_grid(run: Run) -> Grid:
    """Return a run's metrics, with each raw value and baseline under the metric that it is of."""
    names = ordered((name for name in run.metrics if not name.endswith("_se")), run.better)
    rows = [
        [_heading(name, run.better), number(run.metrics[name], run.metrics.get(f"{name}_se"))]
        for name in names
    ]
    return Grid("Metrics", ["metric", "value ± standard error"], rows)


def comparison_grids(comparison: Comparison) -> list[Grid]:
    """Return what differs, the metrics, and the differences from group A."""
    groups, better = comparison.groups, comparison.better
    names = comparison.names
    main = names if comparison.chosen else [name for name in names if name in better] or names
    keys = list(comparison.settings["A"])
    sources = ["source"] if len({group.source for group in groups.values()}) > 1 else []
    described = {
        label: [group.source] * len(sources)
        + [text(v) for v in comparison.settings[label].values()]
        + [str(len(group.runs))]
        for label, group in groups.items()
    }
    columns = [*sources, *keys, "runs"]

    def cell(label: str, name: str) -> str:
        return number(*groups[label].estimate(name)) if name in groups[label].values else "-"

    title = "Metrics: mean ± standard error"
    if len(groups) <= SIDE_BY_SIDE:
        settings = list(zip(columns, *described.values(), strict=True))
        rows = [
            [_heading(name, better), *(cell(label, name) for label in groups)] for name in names
        ]
        grids = [
            Grid("What differs", ["", *groups], settings),
            Grid(title, ["metric", *groups], rows),
        ]
    else:
        if not comparison.chosen:
            main = main[:1]
            names = [name for name in names if main_name(name, main) in main]
        grids = [Grid("What differs", ["", *columns], [[k, *v] for k, v in described.items()])]
        for start in range(0, len(names), SIDE_BY_SIDE):
            some = names[start : start + SIDE_BY_SIDE]
            rows = [[label, *(cell(label, name) for name in some)] for label in groups]
            grids.append(Grid(title, ["", *(_heading(name, better) for name in some)], rows))
    return grids + _differences(comparison, main)


def _differences(comparison: Comparison, names: Sequence[str]) -> list[Grid]:
    by_method: dict[str, list[list[str]]] = {}
    for name in names:
        for label in comparison.groups:
            if found := comparison.difference(label, name):
                interval = "-"
                if found.margin is not None:
                    interval = (
                        f"{found.value - found.margin:+.2g} to {found.value + found.margin:+.2g}"
                    )
                row = [
                    name,
                    label,
                    f"{found.value:+.3g}",
                    interval,
                    comparison.verdict(name, found),
                ]
                by_method.setdefault(found.method, []).append(row)
    header = ["metric", "", "difference", "95% interval", "verdict"]
    return [
        Grid(f"Differences from A{method and f', on {method}'}", header, rows)
        for method, rows in by_method.items()
    ]


def _heading(name: str, better: Mapping[str, str]) -> str:
    return name + _ARROWS.get(better.get(name, ""), "")
