"""The benchmarks run, and report what they should. No test here looks at a time."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.page import summary
from benchmarks.report import targets_table
from benchmarks.results import Case, Results, Row
from benchmarks.suite import INTERFACES
from benchmarks.targets import TARGETS

pytestmark = pytest.mark.slow


def test_a_tiny_run_reports_every_interface_and_target(tmp_path):
    options = "--sizes 200 --databases sqlite --rounds 1 --load-seconds 0.2"
    command = [sys.executable, "-m", "benchmarks", "--work", tmp_path / "work", *options.split()]
    run = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)

    assert run.returncode == 0, run.stdout + run.stderr
    rows = Results(tmp_path / "work/results.jsonl").rows()
    assert {row.interface for row in rows} == set(INTERFACES)
    report = (tmp_path / "work/report.md").read_text("utf-8")
    for row in rows:
        assert f"| {row.interface}: {row.operation}" in report
    for target in TARGETS:
        assert f"| {target.text} |" in run.stdout
        covered = [row for row in rows if row.interface in target.interfaces.split()]
        assert any(row.operation.startswith(target.operations) for row in covered), target.text


def test_the_manuals_table_puts_the_faster_side_in_bold():
    rows = [
        Row(Case("large", size, database), "http", "show", ms, rival=2)
        for size, database, ms in [
            (1_000, "sqlite", 3),
            (100_000, "sqlite", 1),
            (100_000, "postgres", 5),
        ]
    ]
    assert "| HTTP: show | 3 | **2** | **1** | 2 | 5 |" in summary(rows)


def test_a_target_is_judged_by_its_worst_case_and_a_failure_misses_it():
    def verdict(*values):
        cases = (Case(kind, 1_000, "sqlite") for kind in ("small", "large"))
        rows = [Row(c, "cli", "list", v, floor=100) for c, v in zip(cases, values, strict=True)]
        return targets_table(rows).splitlines()[2:4]

    assert verdict(110, 125)[0].endswith("| 1.25 met |")
    assert verdict(110, 130)[0].endswith("| 1.30 **missed** in 1 of 2 |")
    assert verdict(110, None)[0].endswith("| failed **missed** in 1 of 2 |")
    assert verdict(110, 125)[1].endswith("| not measured |")
