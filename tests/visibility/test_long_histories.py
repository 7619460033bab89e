"""Work is found in a long history, without diffing the whole of it."""

import subprocess
import time

import pytest

from branchmem.git import runner
from branchmem.store import evidence
from tests.support.repos import Repo
from tests.support.stories import opened, sees, store, titles

pytestmark = pytest.mark.slow

YEAR = 365 * 24 * 60 * 60


def add_commits(repo, branch, count, since, *, delay=0):
    """Commits that each make the last line of app.py longer. `delay` makes copies of them."""
    start = repo.git("show", f"{branch}:app.py")
    stream = f"reset refs/heads/{branch}\nfrom {repo.git('rev-parse', branch)}\n"
    for number in range(count):
        text = f"{start}\nlast{'.' * number}\n"
        stream += (
            f"commit refs/heads/{branch}\n"
            f"author A <a@example.com> {since + number} +0000\n"
            f"committer A <a@example.com> {since + number + delay} +0000\n"
            f"data 5\n{number:04}\nM 100644 inline app.py\ndata {len(text)}\n{text}\n"
        )
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=repo.path, input=stream.encode(), check=True
    )
    repo.git("reset", "-q", "--hard")


@pytest.fixture
def git_calls(monkeypatch):
    """The arguments of each git process, with how many lines it was given."""
    calls, run = [], runner._run_watched

    def noted(command, cwd, env, data, *more, **options):
        calls.append((command, data.count(b"\n")))
        return run(command, cwd, env, data, *more, **options)

    monkeypatch.setattr(runner, "_run_watched", noted)
    return calls


def change_nothing(_repo):
    pass


def change_a_neighbour(repo):
    repo.commit("app.py", 12)


def rename_the_file(repo):
    repo.git("mv", "app.py", "main.py")
    repo.save()


@pytest.mark.parametrize("meanwhile", [change_nothing, change_a_neighbour, rename_the_file])
@pytest.mark.parametrize("wait", [0, 2 * YEAR])
def test_a_squash_is_found_among_many_changes_to_its_file(repo, git_calls, meanwhile, wait):
    for name, lines in {"landed": (10, 14), "open": (20, 24)}.items():
        repo.branch(name, "main")
        for line in lines:
            repo.commit("app.py", line)
    repo.switch("main")
    later = int(time.time()) + wait
    add_commits(repo, "main", 200, later)
    meanwhile(repo)
    repo.squash("landed", GIT_COMMITTER_DATE=f"{later + 300} +0000")
    store(repo, "Landed", commit="landed")
    store(repo, "Open", commit="open")
    assert titles(repo) == ["Landed"]
    assert max(lines for command, lines in git_calls if "--patch" in command) < 50
    assert sees(repo) == "Landed"


def test_a_squash_with_more_in_it_is_found_among_many_changes_to_its_file(repo):
    repo.branch("feat")
    repo.commit("app.py", 10)
    repo.switch("main")
    repo.git("merge", "--squash", "feat")
    repo.commit("app.py", 30)
    add_commits(repo, "main", 200, int(time.time()) + 60)
    store(repo, "A", commit="feat")
    assert sees(repo) == "A"


def test_a_rewritten_history_shows_the_notes_and_is_not_diffed(repo):
    repo.git("branch", "rewritten")
    since = int(time.time())
    add_commits(repo, "main", 600, since)
    add_commits(repo, "rewritten", 600, since, delay=1)
    store(repo, "A", commit="main~590")
    repo.switch("rewritten")
    assert sees(repo) == "A"
    with opened(repo) as memory, memory.checkout.database.reading() as connection:
        stored = evidence.fingerprints_of(connection, memory.checkout.project().id)
    assert [fingerprint.sums for fingerprint in stored] == [None, None]


def test_a_note_deep_in_a_rewritten_history_is_followed_like_any_other(repo):
    repo.git("branch", "rewritten")
    repo.git("branch", "again")
    since = int(time.time())
    add_commits(repo, "main", 520, since)
    add_commits(repo, "rewritten", 520, since, delay=1)
    add_commits(repo, "again", 10, since, delay=2)
    store(repo, "A", commit="main~515")
    store(repo, "B", commit="rewritten~515")
    repo.switch("again")
    assert sees(repo) == "A B"


def test_a_commit_costs_five_git_processes_and_a_switch_four(tmp_path, git_calls, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "files")  # a reftable takes one more
    monkeypatch.setattr("branchmem.visibility.facts._SHORT_HISTORY", 0)
    repo = Repo.started(tmp_path / "origin").clone("clone")
    repo.branch("feat")
    repo.edit("feat.py")
    repo.save(GIT_COMMITTER_DATE=f"{int(time.time()) - 60} +0000")
    with opened(repo) as memory:

        def processes_after(change):
            memory.checkout.view()
            change()
            git_calls.clear()
            memory.checkout.view()
            return len(git_calls)

        memory.store("A")
        repo.edit("feat.py", 20)
        # A commit that shares its author's date with another may be a copy, and costs one more.
        authored = f"{int(time.time()) + 5} +0000"
        dates = {"GIT_AUTHOR_DATE": authored, "GIT_COMMITTER_DATE": authored}
        assert processes_after(lambda: repo.save(**dates)) == 5
        assert processes_after(lambda: repo.switch("main")) == 4
