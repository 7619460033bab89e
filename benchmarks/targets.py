"""The speeds that branchmem is meant to reach, and how the figures stand against them."""

import math
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.results import Row

# A row's ratio, given all rows. None where what it is held against was not measured.
Ratio = Callable[[Row, list[Row]], float | None]


def _over(row: Row, other: float | None) -> float | None:
    return row.value / other if other else None


def to_floor(row: Row, _rows: list[Row]) -> float | None:
    return _over(row, row.floor)


def to_rival(row: Row, _rows: list[Row]) -> float | None:
    return _over(row, row.rival)


def as_it_is(row: Row, _rows: list[Row]) -> float | None:
    return row.value


def _next_smaller(row: Row, rows: list[Row]) -> Row | None:
    def kind(each: Row) -> tuple:
        return each.case._replace(size=0), each.interface, each.operation

    smaller = [r for r in rows if r.case.size < row.case.size and kind(r) == kind(row) and r.value]
    return max(smaller, key=lambda r: r.case.size, default=None)


def to_smaller(row: Row, rows: list[Row]) -> float | None:
    smaller = _next_smaller(row, rows)
    return smaller and row.value / smaller.value


def per_tenfold(row: Row, rows: list[Row]) -> float | None:
    smaller = _next_smaller(row, rows)
    return smaller and to_smaller(row, rows) ** (1 / math.log10(row.case.size / smaller.case.size))


def peak_to_smaller(row: Row, rows: list[Row]) -> float | None:
    smaller = _next_smaller(row, rows)
    return smaller and row.peak_mb / smaller.peak_mb


def rival_time(row: Row, rows: list[Row]) -> float | None:
    return to_rival(row, rows) if row.unit == "ms" else None


class Target(NamedTuple):
    text: str
    limit: float
    ratio: Ratio
    interfaces: str
    operations: tuple[str, ...] = ("",)  # how their names begin
    sizes: tuple[int, ...] | None = None
    repository: str | None = None

    def ratios(self, rows: list[Row], database: str) -> list[tuple[float, Row]]:
        """Worst first. An operation that failed has missed by an infinite ratio."""
        found = [
            (math.inf if row.value is None else self.ratio(row, rows), row)
            for row in rows
            if row.case.database == database and self._covers(row)
        ]
        return sorted((pair for pair in found if pair[0] is not None), key=lambda pair: -pair[0])

    def _covers(self, row: Row) -> bool:
        return (
            row.interface in self.interfaces.split()
            and row.operation.startswith(self.operations)
            and (self.sizes is None or row.case.size in self.sizes)
            and self.repository in (None, row.case.repository)
        )


_TWO, _LARGE = (1_000, 100_000), (100_000,)
_IMPORTS = "`import sqlalchemy.orm, click`"
_PAGES = (
    *("list", "show", "search", "question", "timeline", "context", "session start"),
    *("status", "branches", "viewer's"),
)
_SHARED = "library hooks mcp http bulk"


def _history(operation: str, floor: str, limit: float) -> Target:
    text = f"`Memory.list`, {operation} / `git {floor} HEAD`"
    return Target(text, limit, to_floor, "history", (operation,), _LARGE, "large")


def _hook(text: str, limit: float, *operations: str) -> Target:
    return Target(f"{text} / `import json`", limit, to_floor, "hooks", operations)


def _recall(operation: str, ms: float) -> list[Target]:
    where = ("library", (operation,), _LARGE)
    return [
        Target(f"Library {operation}, in ms", ms, as_it_is, *where),
        Target(f"Library {operation} / claude-mem", 0.5, to_rival, *where),
    ]


# Flat memory is taken to mean a tenth more at most.
TARGETS = [
    Target(f"CLI list / {_IMPORTS}", 1.25, to_floor, "cli", ("list",), _TWO),
    Target(f"CLI store / {_IMPORTS}", 1.25, to_floor, "cli", ("store",), _TWO),
    Target(f"CLI search / {_IMPORTS}", 1.25, to_floor, "cli", ("search",), _TWO),
    Target(f"CLI context / {_IMPORTS}", 1.25, to_floor, "cli", ("context",), _TWO),
    Target("CLI --help / `import click`", 1.5, to_floor, "cli", ("--help",), _TWO),
    _history("unchanged HEAD", "rev-parse", 5),
    _history("new commit", "rev-list", 0.1),
    _history("nearby branch", "rev-list", 0.1),
    _history("first answer", "rev-list", 10),
    Target("Git processes / the next smaller store's", 1, to_smaller, "history", ("git proc",)),
    *_recall("search, rare word", 2),
    *_recall("search, common word", 20),
    *_recall("timeline", 10),
    *_recall("context", 30),
    Target("Import / a bare FTS5 insert", 10, to_floor, "bulk", ("import",), (100_000, 1_000_000)),
    Target("Import's memory / a tenth's", 1.1, peak_to_smaller, "bulk", ("import",), (1_000_000,)),
    _hook("Capture hook", 2, "command", "edit", "stop"),
    _hook("Read hook beside a server", 2, "read, beside"),
    _hook("Prompt, failure or later start", 3.5, "prompt", "failure", "session start, beside"),
    _hook("First start hook", 7, "session start, first"),
    Target(
        f"Start hook after a change / {_IMPORTS}", 1.25, to_floor, "hooks", ("session start, a",)
    ),
    Target("Hooks of a whole session / claude-mem", 0.1, to_rival, "hooks", ("whole session",)),
    Target("Start hook, in ms", 2_000, as_it_is, "hooks", ("session start",)),
    Target("HTTP ingest / claude-mem", 0.5, to_rival, "http", ("ingest",)),
    Target("Posted event stored, in ms", 10_000, as_it_is, "http load", ("from last event",)),
    Target("Memory under 16 senders / at half time", 1.1, to_floor, "load", ("peak memory",)),
    Target("A question / ranked OR on plain FTS5", 0.5, to_floor, "library", ("question",), _LARGE),
    Target("Every shared operation / claude-mem", 0.5, rival_time, _SHARED),
    Target("The same at 100,000", 1, rival_time, _SHARED, sizes=_LARGE),
    Target(
        "One page, for ten times the data", 2, per_tenfold, "library cli hooks mcp http", _PAGES
    ),
]
