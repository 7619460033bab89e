"""Times a long-lived Memory. Its peak memory is that of the command line, which wraps it."""

from collections.abc import Callable

from benchmarks.bench import Bench
from benchmarks.timing import Call, timed
from branchmem import Memory


def reads(bench: Bench) -> None:
    ask, rival = bench.ask, bench.rival
    with Memory.open(cwd=bench.repository.path) as memory:

        def search(query):
            return timed(lambda: memory.search(query()))

        ours = {
            "list": timed(memory.list),
            "list by file": timed(lambda: memory.list(file=ask.file())),
            "list by session": timed(lambda: memory.list(session=ask.session())),
            "search in a session": timed(
                lambda: memory.search(ask.common_word(), session=ask.session())
            ),
            "show": timed(lambda: memory.show(ask.id())),
            **{name: search(query) for name, query in ask.searches.items()},
            "timeline": timed(lambda: memory.timeline(ask.id())),
            "context": timed(memory.context),
            "why": timed(lambda: memory.why(ask.hidden_id())),
            "branches": timed(memory.branches),
            "projects": timed(memory.projects),
            "status": timed(memory.status),
        }
        bench.compare(ours, rival and rival.reads(bench.ask_rival), rounds=bench.quick_rounds)
        # claude-mem would look it up as one phrase, which is other work.
        with bench.plain.floor(bench.ask_rival.sentence) as plain:
            bench.compare({"question": search(ask.sentence)}, None, plain, bench.quick_rounds)


def writes(bench: Bench) -> None:
    ask, rival, theirs = bench.ask, bench.rival, bench.ask_rival

    def save() -> str:
        note = {"title": theirs.title(), "text": theirs.narrative(), "project": rival.project}
        return rival.http.post("/api/memory/save", **note)

    with Memory.open(cwd=bench.repository.path) as memory:
        store = timed(lambda: memory.store(ask.title(), ask.narrative()))
        bench.compare({"store": store}, {"store": timed(save)}, rounds=bench.quick_rounds)

        def after_a_write(read: Callable[[], object]) -> Call:
            """Their counts are kept until the next write."""
            return lambda: store() and timed(read)()

        counting = {"status": memory.status, "branches": memory.branches}
        bench.compare(
            {f"{name}, after a write": after_a_write(it) for name, it in counting.items()}
        )
        bench.compare({"promote": timed(lambda: memory.promote(ask.hidden_id()))})
