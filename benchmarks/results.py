"""The figures, which reach the disk as they come, so that a run can be stopped or added to."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

DATABASES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}


class Case(NamedTuple):
    repository: str
    size: int
    database: str


@dataclass(frozen=True)
class Row:
    """One figure. Its floor and claude-mem's figure were taken in turns with it."""

    case: Case
    interface: str
    operation: str
    value: float | None  # None if it failed
    unit: str = "ms"
    peak_mb: float | None = None
    runs: int = 1
    floor: float | None = None
    floor_name: str | None = None
    rival: float | None = None
    rival_peak_mb: float | None = None
    error: str | None = None

    def __str__(self) -> str:
        parts = [f"{self.interface:8} {self.operation:34} {figure(self.value):>8} {self.unit}"]
        for name, other in ((self.floor_name, self.floor), ("claude-mem", self.rival)):
            if self.value and other:
                parts.append(f"{self.value / other:.2f}x {name} ({figure(other)})")
        return "  ".join([*parts, *filter(None, [self.error])])


def figure(value: float | None) -> str:
    if value is None:
        return "failed"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.failures = 0  # in this run

    def add(self, row: Row) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(asdict(row)) + "\n")
        self.failures += bool(row.error)
        print(f"  {row}", flush=True)

    def rows(self) -> list[Row]:
        """The newest figure for each operation in each case."""
        lines = self._path.read_text("utf-8").splitlines() if self._path.exists() else []
        rows = (Row(**(f | {"case": Case(*f["case"])})) for f in map(json.loads, lines))
        return list({(row.case, row.interface, row.operation): row for row in rows}.values())
