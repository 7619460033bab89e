"""Sets up each case in turn, and runs the chosen benchmarks on it."""

import compileall
import gc
import os
import time
import traceback
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from itertools import product
from pathlib import Path

import branchmem
from benchmarks.bench import Bench
from benchmarks.claude_mem import ClaudeMem
from benchmarks.corpus import load_corpus
from benchmarks.datasets import Dataset, Questions
from benchmarks.interfaces import bulk, cli, history, hooks, http, library, mcp
from benchmarks.repositories import Repository, load_repository
from benchmarks.results import Case, Results, Row
from benchmarks.stores import KeptPostgres, Store
from branchmem.store import search_terms

# All reads come before any write, so that each finds the store as it was built.
_STEPS = [
    ("history", history.reads),
    ("library", library.reads),
    ("cli", cli.reads),
    ("hooks", hooks.reads),
    ("mcp", mcp.reads),
    ("http", http.reads),
    ("bulk", bulk.reads),
    ("library", library.writes),
    ("cli", cli.writes),
    ("hooks", hooks.writes),
    ("mcp", mcp.writes),
    ("http", http.writes),
    ("bulk", bulk.writes),
    ("load", http.load),
]
INTERFACES = [*dict(_STEPS)]


def run(options: Namespace, results: Results) -> None:
    work = options.work
    set_environment(work)
    corpus = load_corpus(work, options.repository)
    titles = [title for title, _ in corpus[:5000]]
    steps = [(name, step) for name, step in _STEPS if name in options.interfaces]
    with ExitStack() as stack:
        servers = {"sqlite": None}
        if "postgres" in options.databases:
            servers["postgres"] = stack.enter_context(KeptPostgres(work / "postgres"))
        for size, kind, database in product(options.sizes, options.repositories, options.databases):
            case, started = Case(kind, size, database), time.monotonic()
            print(f"{size:,} observations, {kind} repository, {database}", flush=True)
            repository = load_repository(work, kind, options.repository, titles)
            repository.restore()
            _forget_earlier_cases()
            dataset = Dataset(work, repository, size, corpus)
            store = Store(work, dataset, servers[database])
            rival = options.claude_mem and ClaudeMem(
                options.claude_mem, work, dataset, repository.path
            )
            imported = store.build(repository, options.rebuild)
            again = options.rebuild and database == options.databases[0]
            _note_import(results, case, imported, rival.build(again) if rival else {})
            if steps:
                with store.copy() as home, rival.running() if rival else nullcontext():
                    asking = Questions(dataset), Questions(dataset)
                    effort = options.rounds, options.load_seconds
                    bench = Bench(
                        case, repository, home, results, rival, store.plain, *asking, *effort
                    )
                    for interface, step in steps:
                        _measure(bench, interface, step)
            # The load lasts a minute, so only the first case gets it.
            steps = [(name, step) for name, step in steps if name != "load"]
            print(f"  in {time.monotonic() - started:.0f} s", flush=True)


def _forget_earlier_cases() -> None:
    """Both databases get the same questions, and this process would remember the first's pages."""
    search_terms._current = search_terms._Vocabulary()


def _measure(bench: Bench, interface: str, step: Callable[[Bench], None]) -> None:
    """A failure is printed, and costs no other interface its figures."""
    bench.interface = interface
    gc.freeze()  # so that the library's collections do not walk our corpus
    try:
        if interface != "history":
            _settle(bench.repository)
        step(bench)
    except Exception:
        traceback.print_exc()
        bench.results.failures += 1


def _settle(repository: Repository) -> None:
    """Back on the default branch, with the verdicts and stale marks known."""
    repository.restore()
    with branchmem.Memory.open(cwd=repository.path) as memory:
        memory.refresh()


def _note_import(results: Results, case: Case, ours: dict, theirs: dict) -> None:
    beside = {"floor": ours["floor"], "floor_name": "bare FTS5 insert", "rival": theirs.get("ms")}
    results.add(Row(case, "bulk", "import", ours["ms"], peak_mb=ours["peak_mb"], **beside))
    if case.database == "sqlite":
        results.add(Row(case, "bulk", "all stale marks", ours["marks"]))
    each, rival = (side["bytes"] / case.size if side else None for side in (ours, theirs))
    results.add(Row(case, "bulk", "size of an observation", each, "bytes", rival=rival))


def set_environment(work: Path) -> None:
    """Nothing of the user's settings, and bytecode as an installed copy has it."""
    for name in list(os.environ):
        if name.startswith(("BRANCHMEM_", "GIT_", "PYTHONDONTWRITEBYTECODE")):
            del os.environ[name]
    os.environ["BRANCHMEM_BRIEFING_WAIT"] = "120"  # a briefing that was cut short is no timing
    configuration = work / "gitconfig"
    configuration.write_text("[user]\nname = Dev\nemail = dev@example.com\n[gc]\nauto = 0\n")
    os.environ["GIT_CONFIG_GLOBAL"], os.environ["GIT_CONFIG_NOSYSTEM"] = str(configuration), "1"
    os.environ["GIT_CEILING_DIRECTORIES"] = str(work)
    compileall.compile_dir(Path(branchmem.__file__).parent, quiet=1)
