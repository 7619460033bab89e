"""Turns the figures into Markdown."""

import json
import os
import platform
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from benchmarks.repositories import git
from benchmarks.results import DATABASES, Case, Row, figure
from benchmarks.targets import TARGETS, Target

_LEGEND = """\
Times are medians in milliseconds. In brackets is the ratio to the floor, timed in turns with it:
the command named in its target, and `import mcp.server` for the MCP server's start. MB is the most
that the process took at any size.

claude-mem's figures are from the runs beside SQLite, with its vector search off. Beside the
library stands its running worker, over HTTP. It filters by no branch and marks nothing stale."""


def describe_machine(work: Path, claude_mem: Path | None) -> None:
    facts = [
        f"{platform.system()} with {os.cpu_count()} {platform.machine()} cores",
        f"Python {platform.python_version()}",
        f"SQLite {sqlite3.sqlite_version}",
        git(work, "version").replace(" version", "").strip(),
    ]
    if claude_mem:
        package = json.loads((claude_mem / "node_modules/claude-mem/package.json").read_bytes())
        facts.append(f"claude-mem {package['version']}")
    (work / "machine.txt").write_text(f"{', '.join(facts)}.")


def write(work: Path, rows: list[Row]) -> Path:
    machine = work / "machine.txt"
    parts = [machine.read_text()] if machine.exists() else []
    parts += ["## Targets", "Each cell is the worst of the cases that its target covers."]
    parts += [targets_table(rows), "## Figures", _LEGEND]
    for repository in sorted({row.case.repository for row in rows}):
        mine = [row for row in rows if row.case.repository == repository]
        parts += [f"### The {repository} repository", _figures_table(mine)]
    if failed := [row for row in rows if row.error]:
        parts += ["## Failures", "\n".join(f"- {_where(row)}: {row.error}" for row in failed)]
    path = work / "report.md"
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return path


def targets_table(rows: list[Row]) -> str:
    databases = [name for name in DATABASES if any(row.case.database == name for row in rows)]
    lines = [
        [target.text, f"{target.limit:,g}", *(_verdict(target, rows, name) for name in databases)]
        for target in TARGETS
    ]
    return table(["Target", "Limit", *map(DATABASES.get, databases)], lines)


def _verdict(target: Target, rows: list[Row], database: str) -> str:
    ratios = target.ratios(rows, database)
    if not ratios:
        return "not measured"
    worst, row = ratios[0]
    shown = "failed" if row.value is None else f"{worst:.2f}" if worst < 10 else figure(worst)
    missed = sum(ratio > target.limit for ratio, _ in ratios)
    if not missed:
        return f"{shown} met"
    if len(ratios) == 1:
        return f"{shown} **missed**"
    if len({(each.interface, each.operation) for _, each in ratios}) == 1:
        return f"{shown} **missed** in {missed} of {len(ratios)}"
    return f"{shown} **missed** in {missed} of {len(ratios)} ({row.interface} {row.operation})"


def _figures_table(rows: list[Row]) -> str:
    cases = sorted({row.case for row in rows}, key=lambda c: (c.database != "sqlite", c.size))
    sizes = sorted({row.case.size for row in rows if row.rival})
    operations: dict[tuple[str, str], dict[Case, Row]] = {}
    for row in rows:
        operations.setdefault((row.interface, row.operation), {})[row.case] = row

    lines = []
    interfaces = [*dict.fromkeys(interface for interface, _ in operations)]
    for interface, operation in sorted(operations, key=lambda key: interfaces.index(key[0])):
        found = operations[interface, operation]
        taken = [found[case] for case in cases if case in found]
        unit = "" if taken[0].unit in ("ms", "count") else f", {taken[0].unit}"
        rivals = {row.case.size: row.rival for row in reversed(taken) if row.rival}
        lines.append(
            [
                f"{interface}: {operation}{unit}",
                *(_cell(found.get(case)) for case in cases),
                _most(row.peak_mb for row in taken),
                *(_most([rivals.get(size)]) for size in sizes),
                *([_most(row.rival_peak_mb for row in taken)] if sizes else []),
            ]
        )
    heads = ["", *(f"{DATABASES[case.database]} {short(case.size)}" for case in cases), "MB"]
    heads += [*(f"claude-mem {short(size)}" for size in sizes), *(["MB"] if sizes else [])]
    return table(heads, lines)


def _cell(row: Row | None) -> str:
    if row is None:
        return ""
    if row.value and row.floor:
        ratio = row.value / row.floor
        return f"{figure(row.value)} ({f'{ratio:.2f}' if ratio < 10 else figure(ratio)})"
    return figure(row.value)


def _most(values: Iterable[float | None]) -> str:
    most = max(filter(None, values), default=None)
    return figure(most) if most else ""


def short(size: int) -> str:
    return f"{size / 1e6:g}M" if size >= 1e6 else f"{size / 1e3:g}k"


def _where(row: Row) -> str:
    return f"{row.interface} {row.operation} ({', '.join(map(str, row.case))})"


def table(heads: list[str], lines: list[list[str]]) -> str:
    rule = ["---"] * len(heads)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, rule, *lines])
