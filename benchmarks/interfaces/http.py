"""Times the HTTP worker: its reads, the viewer's, and ingest from one sender and from many."""

import json
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from urllib.parse import urlsplit

from benchmarks.bench import Bench
from benchmarks.datasets import Questions
from benchmarks.timing import BRANCHMEM, Call, Sample, peak_of, timed, wait_for
from benchmarks.wire import Http
from branchmem.capture import spool

_SENDERS = 16


def reads(bench: Bench) -> None:
    ask, rival = bench.ask, bench.rival
    with _serving(bench) as (http, pid):

        def get(path: str, expect: str = '"title"', **query: object) -> str:
            return http.get(f"/api/{path}", expect, **query)

        def search(query) -> Call:
            return timed(lambda: get("search", query=query()))

        ours = {
            "list": timed(lambda: get("observations")),
            "list by file": timed(lambda: get("observations", file=ask.file())),
            "show": timed(lambda: get(f"observations/{ask.id()}")),
            **{name: search(query) for name, query in ask.searches.items()},
            "timeline": timed(lambda: get(f"observations/{ask.id()}/timeline")),
            "context": timed(lambda: get("context", "#")),
            "why": timed(lambda: get(f"observations/{ask.hidden_id()}/why", "reason")),
            "branches": timed(lambda: get("branches", "work/")),
            "viewer's graph": timed(lambda: get("graph", "work/")),
            "viewer's feed": timed(lambda: get("feed")),
        }
        bench.compare(ours, rival and rival.reads(bench.ask_rival), rounds=bench.quick_rounds)
        if peak := peak_of(pid):
            bench.note("peak memory", peak, "MB", rival=rival and peak_of(rival.pid))


def writes(bench: Bench) -> None:
    with _serving(bench) as (http, _):
        promote = timed(lambda: http.post("/api/promote", ids=[bench.ask.hidden_id()]))
        bench.compare({"promote": promote})
        _ingest(bench, http)


def load(bench: Bench) -> None:
    """Memory is flat if its peak at the end is near its peak at half time."""
    with _serving(bench) as (http, pid), ThreadPoolExecutor(_SENDERS) as pool:
        deadline = time.monotonic() + bench.load_seconds

        def send(sender: int) -> int:
            sent = 0
            while time.monotonic() < deadline:
                _post(bench, http, bench.ask, f"sender-{sender}")
                sent += 1
            return sent

        counts = pool.map(send, range(_SENDERS))
        time.sleep(bench.load_seconds / 2)
        halfway = peak_of(pid)
        bench.note(f"{_SENDERS} senders", sum(counts) / bench.load_seconds, "events/s")
        if halfway:
            bench.note("peak memory", peak_of(pid), "MB", floor=halfway, floor_name="at half time")
        bench.note("from last event to stored", _until_stored().ms)


def _ingest(bench: Bench, http: Http) -> None:
    rival = bench.rival
    if rival:  # it passes over the events of a session that has had no prompt
        session = {
            "contentSessionId": "posted",
            "project": rival.project,
            "prompt": bench.ask.title(),
        }
        rival.http.post("/api/sessions/init", **session)

    def theirs() -> Sample:
        sample = timed(partial(_post, bench, rival.http, bench.ask_rival, "posted"))()
        rival.settle()
        return sample

    ours = timed(partial(_post, bench, http, bench.ask, "posted"))
    bench.compare({"ingest": ours}, {"ingest": theirs}, rounds=2 * bench.quick_rounds)
    bench.note("from last event to stored", _until_stored().ms)


def _post(bench: Bench, http: Http, ask: Questions, session: str) -> str:
    event = {"contentSessionId": session, "cwd": str(bench.repository.path), **ask.tool_call()}
    accepted = '"queued"' if bench.rival and http is bench.rival.http else '"captured":true'
    return http.request("POST", "/api/sessions/observations", json.dumps(event).encode(), accepted)


def _until_stored() -> Sample:
    waiting = (spool.POSTED, spool.TURN)
    return timed(lambda: wait_for(lambda: all(e.kind not in waiting for e in spool.entries())))()


@contextmanager
def _serving(bench: Bench) -> Iterator[tuple[Http, int]]:
    command = [BRANCHMEM, "serve", "--port", "0"]
    options = {"cwd": bench.repository.path, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as server:
        try:
            link = urlsplit(server.stdout.readline().split()[-1])
            http = Http(link.port, link.query.removeprefix("token="))
            http.get("/api/health")
            yield http, server.pid
        finally:
            server.terminate()
