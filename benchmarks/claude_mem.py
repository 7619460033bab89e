"""Runs claude-mem on the same observations, with its vector search off and a mock model."""

import json
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from benchmarks.datasets import Dataset, Questions
from benchmarks.sandbox import mock_model
from benchmarks.stores import bytes_in
from benchmarks.timing import Call, Sample, WrongAnswerError, process, timed, wait_for
from benchmarks.wire import Http, Mcp

_PORT = 37777  # the network is ours alone
_BATCH = 2_000  # a request holds 5 MB
# Each request rebuilds its whole index, so larger sets go straight into its tables, untimed.
_MOST_IMPORTED = 10_000
_DATABASE = ".claude-mem/claude-mem.db"


class ClaudeMem:
    def __init__(self, installed: Path, work: Path, dataset: Dataset, checkout: Path) -> None:
        self._modules = installed / "node_modules"
        self._scripts = self._modules / "claude-mem/plugin/scripts"
        self._built, self._home = work / f"{dataset.name}-claude-mem", work / "claude-mem"
        self._dataset, self._checkout, self.project = dataset, checkout, checkout.name
        self.http = Http(_PORT)

    def build(self, again: bool) -> dict:
        """The figures of the import, from this run or from the one that built the store."""
        saved = self._built / "import.json"
        is_timed = self._dataset.size <= _MOST_IMPORTED
        if (again and is_timed) or not saved.exists():
            for folder in (self._built, self._home):
                shutil.rmtree(folder, ignore_errors=True)
            self._home.mkdir()
            with self._worker():
                ms = sum(self._post(batch).ms for batch in self._batches()) if is_timed else None
            with closing(sqlite3.connect(self._home / _DATABASE)) as database, database:
                for batch in () if is_timed else self._batches():
                    _insert(database, "OR IGNORE INTO sdk_sessions", batch["sessions"])
                    _insert(database, "INTO observations", batch["observations"])
                _check_count(database, self._dataset.size)
            # Its settings name its home, so it is built where it is going to run.
            self._home.rename(self._built)
            saved.write_text(json.dumps({"ms": ms, "bytes": bytes_in(self._built, _DATABASE)}))
        return json.loads(saved.read_text())

    @contextmanager
    def running(self) -> Iterator["ClaudeMem"]:
        """Its worker, on a copy of the store."""
        shutil.rmtree(self._home, ignore_errors=True)
        shutil.copytree(self._built, self._home)
        os.sync()
        with self._worker():
            yield self

    def hook(self, name: str, payload: dict, expect: str = "") -> Sample:
        """As its plugin registers it, less the shell script that finds the plugin."""
        runner = ("node", self._scripts / "bun-runner.js", self._scripts / "worker-service.cjs")
        options = dict(stdin=json.dumps(payload), expect=expect, **self._options)
        return process(*runner, "hook", "claude-code", name, **options)

    def mcp(self) -> Mcp:
        return Mcp("node", self._scripts / "mcp-server.cjs", **self._options)

    def reads(self, ask: Questions) -> dict[str, Call]:
        """Its worker's routes, which are also the nearest that it has to a library."""

        def get(route: str, expect: str = '"title"', **query: object) -> str:
            return self.http.get(f"/api/{route}", expect, project=self.project, **query)

        def search(query) -> Call:
            return timed(lambda: get("search", query=query(), limit=10, format="json"))

        return {
            "list": timed(lambda: get("observations", limit=20)),
            "list by file": timed(lambda: get("observations/by-file", path=ask.file(), limit=20)),
            "show": timed(lambda: get(f"observation/{ask.id()}")),
            **{name: search(query) for name, query in ask.searches.items()},
            "timeline": timed(
                lambda: get("timeline", "#", anchor=ask.id(), depth_before=5, depth_after=5)
            ),
            "context": timed(lambda: get("context/inject", "###")),
        }

    def settle(self) -> None:
        """Wait until its worker is done with the model, lest that slow whatever is timed next."""
        with suppress(TimeoutError):
            wait_for(lambda: '"queueDepth":0' in self.http.get("/api/processing-status"), 10)

    @contextmanager
    def _worker(self) -> Iterator[None]:
        with mock_model() as model:
            environment = {
                "HOME": str(self._home),
                "PATH": f"{self._modules / '.bin'}{os.pathsep}{os.environ['PATH']}",
                "DO_NOT_TRACK": "1",
                "CLAUDE_MEM_WORKER_PORT": str(_PORT),
                "CLAUDE_MEM_CHROMA_ENABLED": "false",
                "CLAUDE_MEM_PROVIDER": "openrouter",
                "CLAUDE_MEM_OPENROUTER_API_KEY": "dummy",
                "CLAUDE_MEM_OPENROUTER_MODEL": "mock",
                "CLAUDE_MEM_OPENROUTER_BASE_URL": model,
            }
            self._options = {"env": environment, "cwd": self._checkout}
            service = (self._modules / ".bin/bun", self._scripts / "worker-service.cjs")
            try:
                process(*service, "start", **self._options)
                wait_for(self._is_ready, 180)
                self.pid = json.loads(self.http.get("/api/health"))["pid"]
                yield
            finally:
                subprocess.run([*service, "stop"], capture_output=True, **self._options)

    def _is_ready(self) -> bool:
        with suppress(OSError, WrongAnswerError):
            return bool(self.http.get("/api/readiness"))
        return False

    def _post(self, batch: dict) -> Sample:
        body = json.dumps(batch).encode()
        return timed(lambda: self.http.request("POST", "/api/import", body))()

    def _batches(self) -> Iterator[dict]:
        rows = iter(self._dataset)
        while batch := [_observation(row, self.project) for row in islice(rows, _BATCH)]:
            sessions = {row["memory_session_id"]: _session(row) for row in reversed(batch)}
            yield {"sessions": [*sessions.values()][::-1], "observations": batch}


def _observation(row: dict, project: str) -> dict:
    lists = ("facts", "concepts", "files_read", "files_modified")
    return {
        **{name: row[name] for name in ("type", "title", "narrative", "created_at")},
        **{name: json.dumps(row[name]) for name in lists},
        "memory_session_id": row["session"],
        "project": project,
        "created_at_epoch": int(datetime.fromisoformat(row["created_at"]).timestamp() * 1000),
    }


def _session(first: dict) -> dict:
    return {
        "content_session_id": first["memory_session_id"],
        "memory_session_id": first["memory_session_id"],
        "project": first["project"],
        "platform_source": "claude",
        "started_at": first["created_at"],
        "started_at_epoch": first["created_at_epoch"],
        "status": "completed",
    }


def _check_count(database: sqlite3.Connection, size: int) -> None:
    [(stored,)] = database.execute("SELECT count(*) FROM observations")
    if stored != size:
        raise WrongAnswerError(f"claude-mem holds {stored:,} of {size:,} observations")


def _insert(database: sqlite3.Connection, where: str, rows: list[dict]) -> None:
    names, values = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
    database.executemany(f"INSERT {where} ({names}) VALUES ({values})", rows)
