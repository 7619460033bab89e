"""Times the MCP server over stdio."""

import json
from contextlib import ExitStack, closing
from functools import partial

from benchmarks.bench import Bench
from benchmarks.timing import BRANCHMEM, Call, Sample, importing, peak_of, timed
from benchmarks.wire import Mcp


def reads(bench: Bench) -> None:
    ask, rival = bench.ask, bench.rival
    launch = partial(_launch, bench)
    starts = [{"start": _starting(start)} for start in (launch, rival and rival.mcp)]
    bench.compare(*starts, importing("mcp.server"), rounds=bench.slow_rounds)

    with ExitStack() as stack:
        server = stack.enter_context(closing(launch()))
        other = rival and stack.enter_context(closing(rival.mcp()))

        def search(query) -> Call:
            return timed(lambda: server.call("search", query=query()))

        ours = {
            **{name: search(query) for name, query in ask.searches.items()},
            "show": timed(lambda: server.call("get", "title", ids=[ask.id()])),
            "timeline": timed(lambda: server.call("timeline", id=ask.id())),
            "why": timed(lambda: server.call("why", id=ask.hidden_id())),
        }
        bench.compare(ours, rival and _reads_of(other, bench), rounds=bench.quick_rounds)

        listed = [each and len(json.dumps(each.tools)) for each in (server, other)]
        bench.note("list of tools", listed[0], "bytes", rival=listed[1])
        if peak := peak_of(server.process.pid):
            # claude-mem's server only passes calls on to its worker, which is not counted.
            bench.note("peak memory", peak, "MB", rival=other and peak_of(other.process.pid))


def writes(bench: Bench) -> None:
    ask = bench.ask
    with closing(_launch(bench)) as server:
        store = timed(lambda: server.call("remember", title=ask.title(), narrative=ask.narrative()))
        bench.compare({"store": store}, rounds=bench.quick_rounds)


def _launch(bench: Bench) -> Mcp:
    return Mcp(BRANCHMEM, "mcp", cwd=bench.repository.path)


def _starting(launch) -> Call:
    def call() -> Sample:
        servers = []
        sample = timed(lambda: servers.append(launch()) or servers)()
        servers[0].close()
        return sample

    return call


def _reads_of(server: Mcp, bench: Bench) -> dict[str, Call]:
    ask, call = bench.ask_rival, partial(server.call, project=bench.rival.project)

    def search(query) -> Call:
        return timed(lambda: call("search", query=query(), limit=10))

    return {
        **{name: search(query) for name, query in ask.searches.items()},
        "show": timed(lambda: call("get_observations", "title", ids=[ask.id()])),
        "timeline": timed(lambda: call("timeline", anchor=ask.id(), depth_before=5, depth_after=5)),
    }
