"""Times `Memory.list` as git moves beneath it. It comes first, for the first answer ever."""

import subprocess
import sys
from collections.abc import Callable
from itertools import cycle

from benchmarks.bench import Bench
from benchmarks.repositories import git
from benchmarks.stores import bytes_in
from benchmarks.timing import Call, Floor, Sample, timed
from branchmem import Memory

_started = [0]  # processes, by this one


def _count_process(event: str, _arguments: tuple) -> None:
    if event == "subprocess.Popen":
        _started[0] += 1


sys.addaudithook(_count_process)


def reads(bench: Bench) -> None:
    path, processes = bench.repository.path, {}
    branches = cycle(bench.repository.branches)

    def floor(*arguments: str) -> Floor:
        options = {"cwd": path, "stdout": subprocess.DEVNULL, "check": True}
        call = timed(lambda: subprocess.run(["git", *arguments], **options))
        return Floor(" ".join(["git", *arguments]), call)

    def commit() -> None:
        name = next(name for name in iter(bench.ask.file, None) if (path / name).is_file())
        with (path / name).open("a", encoding="utf-8") as file:
            file.write(f"{bench.ask.title()}\n")
        git(path, "commit", "-qam", bench.ask.title())

    with Memory.open(cwd=path) as memory:

        def list_after(name: str, change: Callable[[], object] = lambda: None) -> dict[str, Call]:
            def call() -> Sample:
                change()
                before = _started[0]
                sample = timed(memory.list)()
                processes[name] = max(processes.get(name, 0), _started[0] - before)
                return sample

            return {name: call}

        walk = floor("rev-list", "HEAD")
        bench.compare(list_after("first answer"), floor=walk, rounds=1)
        unchanged = list_after("unchanged HEAD")
        bench.compare(unchanged, floor=floor("rev-parse", "HEAD"), rounds=bench.quick_rounds)
        bench.compare(list_after("new commit", commit), floor=walk)
        switch = list_after("nearby branch", lambda: git(path, "switch", "-q", next(branches)))
        bench.compare(switch, floor=walk)

    for name, count in processes.items():
        bench.note(f"git processes, {name}", count, "count")
    bench.note("cache", bytes_in(bench.home / "cache") / 1000, "kB")
