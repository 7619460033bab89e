"""Imports each data set once, and lends out copies, so that every run starts from the same."""

import json
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from benchmarks.datasets import Dataset
from benchmarks.repositories import Repository
from benchmarks.timing import BRANCHMEM, Floor, process, timed
from branchmem import Memory
from branchmem.core.digests import digest
from tests.support.postgres import Postgres, find_programs

_ROOT = Path(__file__).parents[1]
# A store that was built before a change to one of these is built again.
_FORMAT = ("migrations/versions/*.py", "branchmem/store/search_terms.py", "*/core/tokenizer.py")
# The same for the stale marks, which both databases share.
_MARKS_FORMAT = ("branchmem/stale/*.py", "branchmem/visibility/cache.py")
_COPY = "measured"


class KeptPostgres(Postgres):
    """The tests' server, with fsync on, and with data that outlives the run."""

    def __init__(self, folder: Path) -> None:
        if (programs := find_programs()) is None:
            raise SystemExit("PostgreSQL is not installed; leave it out with --databases sqlite")
        super().__init__(programs, durable=True)
        if not folder.exists():
            shutil.move(self._folder, folder)
            if self._user:
                shutil.chown(folder, self._user)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder = folder

    def __enter__(self):
        if not (self._folder / "data").exists():
            return super().__enter__()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def recreate(self, name: str, template: str = "template1") -> None:
        self.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")

    def size_of(self, name: str) -> int:
        import psycopg

        with psycopg.connect(self.url()) as connection:
            return connection.execute("SELECT pg_database_size(%s)", [name]).fetchone()[0]


class Store:
    """A data set in SQLite or, given a server, in PostgreSQL."""

    def __init__(self, work: Path, dataset: Dataset, server: KeptPostgres | None) -> None:
        self._dataset, self._server = dataset, server
        self._name = f"{dataset.name}-{'postgres' if server else 'sqlite'}".replace("-", "_")
        self._home = work / self._name
        self._marks = work / f"{dataset.name}-marks"
        self.plain = PlainSearch(work / f"{dataset.name}-fts5.db")

    def build(self, repository: Repository, again: bool) -> dict:
        """The figures of the import, from this run or from the one that built the store."""
        saved = self._home / f"import-{_version(_FORMAT)}.json"
        if again or not saved.exists():
            saved.write_text(json.dumps(self._import(repository)))
        marked = self._marks / f"{_version(_MARKS_FORMAT)}.json"
        if (again and not self._server) or not marked.exists():
            marked.write_text(json.dumps({"marks": self._mark(repository)}))
        return json.loads(saved.read_text()) | json.loads(marked.read_text())

    def _mark(self, repository: Repository) -> float:
        """Milliseconds for the stale marks that an import leaves to a background process."""
        shutil.rmtree(self._marks, ignore_errors=True)
        self._marks.mkdir()
        with self.copy() as home, Memory.open(cwd=repository.path) as memory:
            memory.list(0)
            sample = timed(lambda: memory.refresh() or True)()
            for path in home.glob("cache/*-stale-*"):
                shutil.copy(path, self._marks)
        return sample.ms

    def _import(self, repository: Repository) -> dict:
        shutil.rmtree(self._home, ignore_errors=True)
        if self._server:
            self._server.recreate(self._name)
        self._select(self._home, self._name)
        process(BRANCHMEM, "db", "upgrade")
        with Memory.open(cwd=repository.path) as memory:
            memory.checkout.project()  # makes the project this repository's
        empty = self._bytes()
        # From outside the repository, or the import would do the work of the first answer.
        arguments = ("import", self._dataset.path, "--project", repository.path.name)
        expected = f"Imported {self._dataset.size:,} "
        sample = process(BRANCHMEM, *arguments, cwd=self._home, expect=expected)
        if self._server:
            self._server.execute("VACUUM ANALYZE", self._name)  # as autovacuum soon would
        shutil.rmtree(self._home / "cache", ignore_errors=True)
        floor = self.plain.build(self._dataset)
        return {**sample._asdict(), "floor": floor, "bytes": self._bytes() - empty}

    @contextmanager
    def copy(self) -> Iterator[Path]:
        """A home with a copy of the store, which the environment names."""
        home = self._home.with_name(_COPY)
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(self._home, home)
        shutil.copytree(self._marks, home / "cache")
        if self._server:
            self._server.recreate(_COPY, self._name)
        os.sync()  # or the first durable write would wait for the copy
        self._select(home, _COPY)
        yield home
        shutil.rmtree(home)

    def _select(self, home: Path, database: str) -> None:
        os.environ["BRANCHMEM_HOME"] = str(home)
        os.environ["BRANCHMEM_DATABASE_URL"] = self._server.url(database) if self._server else ""

    def _bytes(self) -> int:
        if self._server:
            return self._server.size_of(self._name)
        return bytes_in(self._home, "branchmem.db*")


def bytes_in(folder: Path, pattern: str = "*") -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern))


def _version(patterns: tuple[str, ...]) -> str:
    files = sorted(path for pattern in patterns for path in _ROOT.glob(pattern))
    return digest(*(path.read_text("utf-8") for path in files))


class PlainSearch:
    """The same text in FTS5, through sqlite3 alone."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def build(self, dataset: Dataset) -> float:
        """Milliseconds to insert it all. Parsing is not counted."""
        rows = (
            (row["title"], row["narrative"], " ".join(row["facts"] + row["concepts"]),
             " ".join(row["files_read"] + row["files_modified"]))
            for row in dataset
        )  # fmt: skip
        spent = 0.0
        self._path.unlink(missing_ok=True)
        with closing(sqlite3.connect(self._path)) as database:
            database.execute("CREATE VIRTUAL TABLE notes USING fts5(a, b, c, d)")
            while batch := list(islice(rows, 20_000)):
                spent -= time.perf_counter()
                database.executemany("INSERT INTO notes VALUES (?, ?, ?, ?)", batch)
                database.commit()
                spent += time.perf_counter()
        return spent * 1000

    @contextmanager
    def floor(self, question: Callable[[], str]) -> Iterator[Floor]:
        """The ten best notes with any word of a question, by BM25."""
        query = "SELECT a, b FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10"
        with closing(sqlite3.connect(self._path)) as database:

            def ask() -> list:
                words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question()))
                return database.execute(query, [words]).fetchall()

            yield Floor("ranked OR on plain FTS5", timed(ask))
