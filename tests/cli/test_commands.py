"""The command line as people and scripts use it."""

import os
import pty
import socket
import subprocess
import sys

import pytest

from branchmem.core.records import Draft
from tests.support.commands import BRANCHMEM, run, run_json
from tests.support.stories import opened, record, store

FIELDS = {"id", "project", "session", "type", "title", "subtitle", "narrative", "facts", "concepts"}
FIELDS |= {"files_read", "files_modified", "branch", "commit_sha", "created_at"}


@pytest.fixture(autouse=True)
def _store(sqlite_url):
    pass


def error_of(cwd, *arguments, **options):
    """The one line that a failing command prints."""
    result = run(cwd, *arguments, status=1, **options)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    return result.stderr


def in_terminal(cwd, *arguments):
    ours, theirs = pty.openpty()
    subprocess.run([*BRANCHMEM, *arguments], cwd=cwd, stdin=theirs, stdout=theirs, stderr=theirs)
    try:
        return os.read(ours, 65536).decode()
    finally:
        os.close(ours)
        os.close(theirs)


def test_store_list_and_show_print_the_same_json(repo):
    (repo.path / "src").mkdir()
    stored = run_json(repo.path / "src", "store", "Title", "--read", "../app.py", "--session", "s")
    assert stored.keys() >= FIELDS and stored["created_at"].endswith("Z")
    assert (stored["files_read"], stored["commit_sha"]) == (["app.py"], repo.head)
    assert run_json(repo, "list") == run_json(repo, "show", stored["id"]) == [stored]


@pytest.mark.parametrize("options", [[], ["--narrative", "-"]])
def test_the_narrative_can_come_from_stdin(repo, options):
    stored = run_json(repo, "store", "Title", *options, stdin="\ufeffone\r\ntwo é\r\n")
    assert stored["narrative"] == "one\ntwo é"


def test_a_pipe_that_is_left_open_does_not_hang_store(repo):
    command = [*BRANCHMEM, "store", "A"]
    with subprocess.Popen(command, cwd=repo.path, stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0


def test_commit_takes_any_revision(repo):
    older = repo.git("rev-parse", "HEAD~1")
    repo.git("tag", "-a", "v1", "-m", "v1", older)
    assert run_json(repo, "store", "A", "--commit", "v1")["commit_sha"] == older
    assert "full commit id" in error_of(repo, "store", "A", "--commit", "abc123")


def test_a_list_says_what_other_branches_hold_and_marks_it_under_all(repo):
    repo.branch("feat")
    hidden = store(repo, "A")
    repo.switch("main")
    result = run(repo, "list", "--json")
    assert result.stdout == "[]\n"
    assert "1 observation hidden" in result.stderr and "--all" in result.stderr
    assert run(repo, "list", "--all").stdout.endswith("\tfinding\tfeat\t[hidden] A\n")
    assert run(repo, "why", hidden.id).stdout.startswith("hidden: its work on feat")
    status = run_json(repo, "status")
    assert [status[key] for key in ("project", "branch", "visible", "hidden")] == [
        "shop",
        "main",
        0,
        1,
    ]
    run(repo, "promote", hidden.id)
    assert run_json(repo, "why", hidden.id)["visible"] is True


def test_control_characters_never_reach_the_terminal(repo):
    nasty = "a\x1b]0;title\x07b\x9b2J\x08\u202e"
    stored = store(repo, nasty, narrative=nasty, facts=[nasty], session=nasty, type=nasty)
    for arguments in (["list"], ["show", str(stored.id)], ["list", "--json"], ["search", "title"]):
        output = in_terminal(repo.path, *arguments)
        assert "title" in output
        assert not any(mark in output for mark in ("\x1b]", "\x07", "\x9b", "\x08", "\u202e"))


def test_output_is_coloured_only_in_a_terminal(repo):
    store(repo, "A")
    assert "\x1b[" in in_terminal(repo.path, "list")
    assert "\x1b" not in run(repo, "list").stdout


def test_piped_output_is_utf8_whatever_the_system_prefers(repo):
    store(repo, "The office is in Łódź 東京")
    assert "Łódź 東京" in run(repo, "list", PYTHONIOENCODING="cp1252").stdout
    assert "東京" in error_of(repo, "list", "--since", "東京", PYTHONIOENCODING="cp1252")


def test_edit_changes_what_it_is_given_and_asks_for_something(repo):
    note = store(repo, "Typo", narrative="Old")
    edited = run_json(repo, "edit", note.id, "--narrative", "-", "--type", "rule", stdin="New")
    assert (edited["title"], edited["narrative"], edited["type"]) == ("Typo", "New", "rule")
    assert "--title" in run(repo, "edit", note.id, status=2).stderr


def test_a_closed_pipe_ends_the_command_quietly(repo):
    with opened(repo) as memory:
        record(memory, [Draft(title="x" * 999, uid=str(number)) for number in range(500)])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*BRANCHMEM, "list", "-n", "500"], cwd=repo.path, **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_help_and_completion_need_no_database_library(repo):
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", *BRANCHMEM[1:], "--help"],
        capture_output=True,
        text=True,
    )
    assert "store" in traced.stdout and "sqlalchemy" not in traced.stderr
    words = {"COMP_WORDS": "branchmem list --anc", "COMP_CWORD": "2"}
    completed = run(repo, _BRANCHMEM_COMPLETE="bash_complete", **words)
    assert completed.stdout == "plain,--ancestry-only\n"


@pytest.mark.parametrize(
    "arguments",
    [["nonsense"], ["store"], ["list", "--limit", "-1"], ["show", "x"], ["promote"]],
)
def test_usage_errors_exit_with_2(repo, arguments):
    assert "Usage:" in run(repo, *arguments, status=2).stderr


def test_bad_text_gets_one_line(repo):
    assert "title is empty" in error_of(repo, "store", "  ")
    assert "limit" in error_of(repo, "store", "A", "--narrative", "-", stdin="x" * 2_000_000)


def test_a_corrupt_store_gets_one_line_and_is_left_alone(repo, home):
    (home / "branchmem.db").write_bytes(b"not a database at all" * 100)
    assert "restore a backup" in error_of(repo, "store", "A")
    assert "restore a backup" in run_json(repo, "status", status=1)["problems"][0]
    assert (home / "branchmem.db").read_bytes() == b"not a database at all" * 100


def test_a_home_that_cannot_be_made_gets_one_line(repo):
    assert "BRANCHMEM_HOME" in error_of(
        repo, "list", BRANCHMEM_HOME=str(repo.path / "app.py" / "x")
    )


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://dev:hunter2@127.0.0.1:{port}/memory",
        "postgres://dev@127.0.0.1:{port}/memory?password=hunter2",
        "postgresql://dev:pass@hunter2@127.0.0.1:{port}/memory",
        "postgresql://dev:hunter2@127.0.0.1:port/memory",
        "mysql://dev:hunter2@127.0.0.1:{port}/memory",
        "dev:hunter2",
    ],
)
def test_an_unusable_database_url_gets_one_line_without_its_password(repo, url):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        setting = url.format(port=unanswered.getsockname()[1])
        message = error_of(repo, "list", BRANCHMEM_DATABASE_URL=setting)
    assert "URL" in message and "hunter2" not in message


def test_projects_can_be_listed_renamed_and_merged(repo):
    store(repo, "A")
    store(repo, "B", project="other")
    run(repo, "projects", "rename", "shop", "store")
    run(repo, "projects", "merge", "other", "store")
    assert run(repo, "projects").stdout == f"store\t2 observations\t{repo.path}\n"


def test_a_mistyped_command_gets_a_suggestion(repo):
    assert "Did you mean 'list'?" in run(repo, "lst", status=2).stderr


def test_an_id_may_be_typed_as_a_briefing_shows_it(repo):
    stored = run_json(repo, "store", "Title")
    assert run_json(repo, "show", f"#{stored['id']}") == [stored]
    assert "'one' is not a valid id" in run(repo, "why", "one", status=2).stderr


def test_the_counts_in_status_add_up(repo):
    run(repo, "store", "New", "--supersedes", run_json(repo, "store", "Old")["id"])
    assert "2 (1 visible here, 0 hidden, 1 superseded)" in run(repo, "status").stdout
