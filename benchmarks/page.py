"""Renews the figures of docs/performance.md: its machine, its table and its plot."""

import re
from pathlib import Path

from benchmarks.report import table
from benchmarks.results import Row, figure

_SMALL, _LARGE = 1_000, 100_000
_LINES = {
    ("hooks", "whole session"): "All hooks of one recorded session",
    ("hooks", "session start, first"): "Start hook",
    ("hooks", "prompt"): "Prompt hook",
    ("hooks", "read, beside a server"): "Hook that tells a note on a file",
    ("hooks", "command"): "Capture hook",
    ("mcp", "start"): "MCP server's start",
    ("mcp", "search, rare word"): "MCP: search for a rare word",
    ("mcp", "show"): "MCP: get",
    ("http", "search, rare word"): "HTTP: search for a rare word",
    ("http", "search, common word"): "HTTP: search for a common word",
    ("http", "show"): "HTTP: show",
    ("http", "list"): "HTTP: list",
    ("http", "list by file"): "HTTP: list by file",
    ("http", "timeline"): "HTTP: timeline",
    ("http", "context"): "HTTP: briefing",
    ("http", "ingest"): "HTTP: post an event",
    ("library", "store"): "Library: store",
    ("library", "question"): "Library: a question",
    ("cli", "list"): "Command line: list",
}


def renew(docs: Path, rows: list[Row], machine: str) -> None:
    """From the large repository's figures, if it was measured."""
    from benchmarks.plot import draw

    repository = min(row.case.repository for row in rows)
    rows = [row for row in rows if row.case.repository == repository]
    draw(rows, docs / "performance.png")
    page = docs / "performance.md"
    text = re.sub(r"(?m)(^\|.*\n)+", lambda _: f"{summary(rows)}\n", page.read_text("utf-8"))
    page.write_text(re.sub(r"(?m)^Measured on .*", f"Measured on {machine}", text), "utf-8")


def summary(rows: list[Row]) -> str:
    """The table of the operations that people and agents wait for."""
    found = {(row.interface, row.operation, *row.case[1:]): row for row in rows}
    lines = []
    for key, name in _LINES.items():
        small, large = (found.get((*key, size, "sqlite")) for size in (_SMALL, _LARGE))
        postgres = found.get((*key, _LARGE, "postgres"))
        lines.append([name, *_beside(small), *_beside(large), _beside(postgres)[0]])
    heads = ["", f"{_SMALL:,}", "claude-mem", f"{_LARGE:,}", "claude-mem"]
    return table([*heads, f"PostgreSQL, {_LARGE:,}"], lines)


def _beside(row: Row | None) -> list[str]:
    """Our time and claude-mem's, the better of the two in bold."""
    if row is None or not (row.value and row.rival) or row.case.database != "sqlite":
        return [figure(row.value) if row else "", ""]
    best = min(row.value, row.rival)
    return [f"**{figure(ms)}**" if ms == best else figure(ms) for ms in (row.value, row.rival)]
