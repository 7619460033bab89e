"""Times each command as a process, beside the imports that it cannot do without."""

from functools import partial

from benchmarks.bench import Bench
from benchmarks.timing import BRANCHMEM, Sample, importing, process

IMPORTS = importing("sqlalchemy.orm, click")


def reads(bench: Bench) -> None:
    ask, run = bench.ask, partial(_run, bench)

    def search(query):
        return lambda: run("search", "--", query())

    usage = {"--help": lambda: run("--help")}
    bench.compare(usage, floor=importing("click"), rounds=bench.quick_rounds)
    often = {
        "list": lambda: run("list"),
        **{name: search(query) for name, query in ask.searches.items()},
        "context": lambda: run("context"),
    }
    bench.compare(often, floor=IMPORTS)
    seldom = {
        "show": lambda: run("show", ask.id()),
        "timeline": lambda: run("timeline", ask.id()),
        "why": lambda: run("why", ask.hidden_id()),
        "branches": lambda: run("branches"),
        "status": lambda: run("status"),
    }
    bench.compare(seldom, floor=IMPORTS, rounds=bench.slow_rounds)


def writes(bench: Bench) -> None:
    ask, run = bench.ask, partial(_run, bench)
    store = {"store": lambda: run("store", "--narrative", ask.narrative(), "--", ask.title())}
    bench.compare(store, floor=IMPORTS)
    promote = {"promote": lambda: run("promote", ask.hidden_id())}
    bench.compare(promote, floor=IMPORTS, rounds=bench.slow_rounds)


def _run(bench: Bench, *arguments: object) -> Sample:
    return process(BRANCHMEM, *arguments, cwd=bench.repository.path, expect="\n")
