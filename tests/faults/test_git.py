"""Git hangs, dies, or is busy rewriting the repository that we read."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from branchmem import GitError, InputError
from branchmem.core import settings
from branchmem.git import runner
from branchmem.git.ancestry import resolve_ancestor_commits
from tests.support.commands import run
from tests.support.stories import opened, sees, store, titles

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sqlite_url")]
HISTORY_COMMANDS = ["rev-list", "for-each-ref", "log", "diff-tree"]


@pytest.fixture
def squashed(repo):
    """On main, just after a squash that no read has seen, and beside an unmerged branch."""
    for name, file in ("Landed", "app.py"), ("Unmerged", "lib.py"):
        repo.branch(name, "main")
        repo.commit(file, 5)
        store(repo, name)
    repo.switch("main")
    repo.git("merge", "-q", "--squash", "Landed")
    repo.save("Land it")
    return repo


@pytest.mark.parametrize("command", HISTORY_COMMANDS)
def test_a_hung_git_is_named_and_nothing_is_concluded(squashed, faulty_git, monkeypatch, command):
    # The shell's child keeps the pipes open after the shell is killed, as a filter would.
    faulty_git(command, "sleep 20")
    monkeypatch.setenv("BRANCHMEM_GIT_TIMEOUT", "1")
    with pytest.raises(GitError, match=r"gave no answer in 1 s.*BRANCHMEM_GIT_TIMEOUT"):
        titles(squashed)
    faulty_git()
    monkeypatch.delenv("BRANCHMEM_GIT_TIMEOUT")
    assert sees(squashed) == "Landed"


@pytest.mark.parametrize("command", HISTORY_COMMANDS)
def test_a_git_that_is_killed_has_not_said_no(squashed, faulty_git, command):
    faulty_git(command, "kill -9 $$")
    with pytest.raises(GitError, match="ended by signal 9"):
        titles(squashed)
    faulty_git()
    assert sees(squashed) == "Landed"


@pytest.mark.parametrize(("fault", "words"), [("sleep 20", "no answer"), ("kill -9 $$", "signal")])
def test_a_git_that_fails_has_not_denied_an_ancestor(repo, faulty_git, monkeypatch, fault, words):
    head = repo.head
    faulty_git("merge-base", fault)
    monkeypatch.setenv("BRANCHMEM_GIT_TIMEOUT", "1" if "sleep" in fault else "60")
    with pytest.raises(GitError, match=f"git merge-base .*{words}"):
        resolve_ancestor_commits(head, [head], repo.path)


def test_a_slow_git_may_go_on_while_it_prints(repo, faulty_git, monkeypatch):
    faulty_git("rev-list", "for n in $(seq 25); do echo .; sleep 0.2; done")
    monkeypatch.setenv("BRANCHMEM_GIT_TIMEOUT", "4")
    assert runner.git(repo.path, "rev-list", "-1", "HEAD").split() == [*"." * 25, repo.head]
    with pytest.raises(GitError, match="no answer"):
        runner.git(repo.path, "rev-list", "-1", "HEAD", timeout=0.5)


def test_input_and_output_larger_than_a_pipe_pass_whole(repo):
    asked = [repo.head] * 20_000
    answer = runner.git(repo.path, "cat-file", "--batch-check=%(objectname)", stdin=asked)
    assert answer.split() == asked
    assert runner.attempt(repo.path, "version", stdin=asked).returncode == 0


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan"])
def test_a_timeout_that_is_no_time_is_named(squashed, monkeypatch, value):
    monkeypatch.setenv("BRANCHMEM_GIT_TIMEOUT", value)
    with pytest.raises(InputError, match="BRANCHMEM_GIT_TIMEOUT is"):
        titles(squashed)


def test_a_store_that_succeeded_says_so_though_git_then_hangs(squashed, faulty_git):
    faulty_git("diff-tree", "sleep 20")
    run(squashed, "store", "Kept", BRANCHMEM_GIT_TIMEOUT="5")
    faulty_git()
    assert sees(squashed) == "Kept Landed"


def reads_during(work, place):
    """Every answer that reads gave, with and without their cache, while `work` ran."""
    answers = set()
    with ThreadPoolExecutor(1) as pool, opened(place) as memory:
        working = pool.submit(work)
        while not working.done():
            answers.add(" ".join(sorted(each.title for each in memory.list())))
            shutil.rmtree(os.path.join(settings.home(), "cache"), ignore_errors=True)
            answers.add(" ".join(titles(place)))
        working.result()
    return answers


def test_reads_hold_while_git_collects_garbage(squashed):
    assert sees(squashed) == "Landed"
    squashed.git("branch", "-qD", "Landed")

    def collect():
        for _ in range(8):
            squashed.commit("other.py")
            squashed.collect_garbage()

    assert reads_during(collect, squashed) == {"Landed"}
    assert sees(squashed) == "Landed"


def test_reads_during_rebases_leak_nothing_and_lose_nothing(squashed):
    feature = squashed.worktree("feature")
    for number in range(3):
        feature.commit(f"new{number}.py")
    store(feature, "Mine")

    def rebase():
        for _ in range(4):
            squashed.commit("other.py")
            feature.git("rebase", "-q", "main", "--exec", "sleep 0.05")

    assert reads_during(rebase, feature) <= {"Landed", "Landed Mine"}
    assert (sees(feature), sees(squashed)) == ("Landed Mine", "Landed")
    assert reads_during(rebase, squashed) == {"Landed"}
    assert sees(feature) == "Landed Mine"
