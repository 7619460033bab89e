"""Draws how the operations that an agent waits for grow with the store."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.report import short
from benchmarks.results import Row

_PANELS = {
    ("hooks", "whole session"): "All hooks of a session",
    ("hooks", "session start, first"): "Start hook",
    ("http", "list"): "List, HTTP",
    ("http", "list by file"): "List by file, HTTP",
    ("http", "search, rare word"): "Search for a rare word, HTTP",
    ("http", "search, common word"): "Search for a common word, HTTP",
    ("http", "timeline"): "Timeline, HTTP",
    ("http", "context"): "Briefing, HTTP",
}
# The database and field that each line shows, and its looks.
_LINES = {
    "branchmem, SQLite": ("sqlite", "value", {"color": "#0072b2", "marker": "o"}),
    "branchmem, PostgreSQL": ("postgres", "value", {"color": "#009e73", "marker": "s"}),
    "claude-mem": ("sqlite", "rival", {"color": "#d55e00", "marker": "^"}),
    "Python's start and imports": ("sqlite", "floor", {"color": "grey", "linestyle": ":"}),
}


def draw(rows: list[Row], path: Path) -> None:
    """From the figures of one repository."""
    repository, rows = rows[0].case.repository, sorted(rows, key=lambda row: row.case.size)
    figure = Figure(figsize=(12, 6), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(2, 4).flat, _PANELS.items(), strict=True):
        _panel(axes, [row for row in rows if (row.interface, row.operation) == key])
        axes.set_title(title, fontsize=10)
    figure.supylabel("Milliseconds; lower is better", fontsize=10)
    figure.supxlabel(f"Observations, on the {repository} repository", fontsize=10)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def _panel(axes: Axes, rows: list[Row]) -> None:
    times = []
    for label, (database, field, looks) in _LINES.items():
        mine = [row for row in rows if row.case.database == database and getattr(row, field)]
        if values := [getattr(row, field) for row in mine]:
            axes.loglog([row.case.size for row in mine], values, label=label, **looks)
            times += values
    if not times:
        axes.set_visible(False)
        return
    axes.set_ylim(min(times) / 2, max(times) * 2)
    sizes = sorted({row.case.size for row in rows})
    axes.set_xticks(sizes, map(short, sizes))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
