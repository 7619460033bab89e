"""Times every feature through every interface, beside its floor and beside claude-mem.

The work folder keeps the repositories, stores and figures. A later run with the same folder
builds only what is missing and replaces the figures that it takes again; the report has all.
"""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks import page, report, sandbox, suite
from benchmarks.results import DATABASES, Results


def main() -> str | None:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that our servers are stopped
    options.work.mkdir(parents=True, exist_ok=True)
    results = Results(options.work / "results.jsonl")
    try:
        if not options.report_only:
            if options.claude_mem:
                sandbox.leave_the_network()
            report.describe_machine(options.work, options.claude_mem)
            suite.run(options, results)
    finally:
        rows = results.rows()
        print(f"\n{report.targets_table(rows)}\n")
        print(f"All tables: {report.write(options.work, rows)}")
    if options.docs:
        page.renew(options.docs, rows, (options.work / "machine.txt").read_text())
    return f"Failures in this run: {results.failures}; see above." if results.failures else None


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)

    def path(name: str, help: str, default: Path | None = None) -> None:
        parser.add_argument(name, type=lambda text: Path(text).resolve(), default=default,
                            metavar="PATH", help=help)  # fmt: skip

    def some(name: str, choices: list[str], help: str) -> None:
        parser.add_argument(name, nargs="*", choices=choices, default=choices, help=help)

    path("--repository", "a large real repository, such as git/git; it is only read")
    path("--claude-mem", "where `npm install claude-mem@13.25.3 bun@1.5.0` was run")
    path("--work", "default: %(default)s", Path(tempfile.gettempdir(), "branchmem-benchmarks"))
    path("--docs", "renew the figures and the plot in this folder; needs the group `bench`")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000, 100_000, 1_000_000])
    some("--databases", [*DATABASES], "PostgreSQL gets a server of its own, with fsync on")
    some("--repositories", ["small", "large"], "the large one needs --repository")
    some("--interfaces", suite.INTERFACES, "with none, the stores are only built")
    parser.add_argument(
        "--rounds", type=int, default=5, help="seven times this for quick operations"
    )
    parser.add_argument("--load-seconds", type=float, default=60, help="for `load`")
    parser.add_argument("--rebuild", action="store_true", help="time the imports again")
    parser.add_argument("--report-only", action="store_true", help="measure nothing")
    options = parser.parse_args()
    if not options.repository:
        options.repositories = [kind for kind in options.repositories if kind != "large"]
    if not options.repositories:
        parser.error("the large repository needs --repository")
    if min(options.sizes) < 100 or options.rounds < 1:
        parser.error("it takes at least 100 observations and one round")
    if options.claude_mem and not (options.claude_mem / "node_modules/claude-mem").is_dir():
        parser.error(f"{options.claude_mem} has no node_modules/claude-mem")
    return options


if __name__ == "__main__":
    sys.exit(main())
