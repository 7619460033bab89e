"""A migration or an import is killed at a random statement, and then done again."""

import json
import random
import signal
import subprocess
import sys

import pytest
from sqlalchemy import inspect

from branchmem.store import migrate, schema
from branchmem.store.backups import backups_of
from tests.support.stories import opened, sees, store

pytestmark = pytest.mark.slow

# Runs the command line once for each number on stdin, in a fork that is killed after that many
# statements. Prints how each ended. Forks spare the imports, which are most of a run.
_KILLER = """
import itertools, os, signal, sys
import branchmem.memory, branchmem.store.migrate, branchmem.transfer.importer
from sqlalchemy import Engine, event
from branchmem.cli import main

for line in sys.stdin:
    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        statements = itertools.count(1)

        @event.listens_for(Engine, "after_cursor_execute")
        def count(*_):
            if next(statements) == int(line):
                os.kill(os.getpid(), signal.SIGKILL)

        main()
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def killed_runs(cwd, *arguments, stride):
    """Kills ever later, and yields after each kill, until a run gets to its end."""
    chance, statements = random.Random(7), 0
    command = [sys.executable, "-c", _KILLER, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=cwd, text=True, **pipes) as killer:
        while True:
            statements += chance.randint(1, stride)
            print(statements, file=killer.stdin, flush=True)
            if (status := int(killer.stdout.readline())) == 0:
                return
            assert status == -signal.SIGKILL
            yield


def layout():
    with schema.connected(None) as engine:
        tables = inspect(engine)
        columns = [column["name"] for column in tables.get_columns("observations")]
        return schema.revision_of_store(), sorted(tables.get_table_names()), columns


@pytest.mark.parametrize("direction", ["upgrade", "downgrade"])
def test_a_killed_migration_is_done_whole_or_not_at_all(url, repo, home, direction):
    store(repo, "Rounding", session="s", files_read=["app.py"], everywhere=True)
    layouts = {"head": layout()}
    migrate.downgrade_store("0001")
    layouts["0001"] = layout()
    target = "head" if direction == "upgrade" else "0001"
    if direction == "downgrade":
        migrate.upgrade_store()
    before = layout()

    seen = [layout() for _ in killed_runs(repo.path, "db", direction, target, stride=12)]
    assert seen.count(before) >= 3 and all(each in layouts.values() for each in seen)
    assert layout() == layouts[target]
    for backup in backups_of(home / "branchmem.db"):
        assert schema.revision_of_store(f"sqlite:///{backup}") in schema.known_revisions()
    migrate.upgrade_store()
    with opened(repo) as memory:
        assert [hit.title for hit in memory.search("rounding", file="app.py")] == ["Rounding"]


def test_a_killed_import_adds_all_or_nothing_and_can_be_repeated(url, repo, tmp_path):
    store(repo, "Earlier")
    repo.branch("feat")
    unmerged = repo.commit("app.py")
    repo.switch("main")
    lines = 2_100  # more than one batch
    notes = ({"title": f"Note {n}", "commit_sha": unmerged, "session": "s"} for n in range(lines))
    source = tmp_path / "notes.jsonl"
    source.write_text("".join(f"{json.dumps(note)}\n" for note in notes))

    counts = []
    with opened(repo) as memory:
        for _ in killed_runs(repo.path, "import", source, stride=10):
            counts.append(memory.count_hidden())
            assert [each.title for each in memory.list()] == ["Earlier"]
        assert counts.count(0) >= 3 and set(counts) <= {0, lines}
        assert memory.count_hidden() == memory.count_hidden("note") == lines
    assert sees(repo) == "Earlier"
