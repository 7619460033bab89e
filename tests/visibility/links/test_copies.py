"""Copies of one commit, which keep an id, the author's date or the subject."""

import subprocess

import pytest

from branchmem.core import limits
from tests.support.repos import LATER

pytestmark = pytest.mark.slow

CHANGE_ID = "Change-Id: I8473b95934b5732ac55d26311a706c9c2bde9940"


def test_a_patch_set_is_known_by_its_change_id(repo, work):
    for branch, message in ("feat", "Timeout"), ("review", "Raise the timeout"):
        repo.branch(branch, "main")
        repo.edit("app.py", 5)
        repo.save(f"{message}\n\n{CHANGE_ID}", **(LATER if branch == "review" else {}))
        work.mark(repo, branch)
    assert work.reason(repo, "feat") == ("copy", None, "change id")
    repo.switch("feat")
    assert work.seen(repo) == "feat"


@pytest.mark.parametrize(("letter", "expected"), [("z", "A"), ("y", "")], ids=["same", "other"])
def test_jujutsus_header_tells_a_rewrite_from_another_change(repo, work, letter, expected):
    def commit(change_id):
        repo.edit("app.py", 5)
        repo.git("add", "-A")
        person = "A <a@example.com> 4000000000 +0000"
        text = (
            f"tree {repo.git('write-tree')}\nparent {repo.git('rev-parse', 'main')}\n"
            f"author {person}\ncommitter {person}\nchange-id {change_id}\n\n"
        )
        writing = ["git", "hash-object", "-w", "-t", "commit", "--stdin"]
        sha = subprocess.check_output(writing, cwd=repo.path, input=text, text=True).strip()
        repo.git("checkout", "-qf", sha)

    commit("z" * 32)
    work.mark(repo, "A")
    commit(letter * 32)
    assert work.seen(repo) == expected


def test_a_backport_through_a_conflict_is_known_by_its_date_in_another_clone(repo, work):
    repo.git("branch", "release")
    repo.commit("app.py", 5)
    repo.commit("app.py", 5)
    work.mark(repo, "Fix")
    repo.switch("release")
    repo.git("cherry-pick", "main", check=False)
    repo.git("checkout", "--ours", "app.py")
    repo.edit("app.py", 5)
    repo.git("commit", "-a", "--no-edit")
    repo.switch("main")
    other = repo.clone("other")
    other.switch("release")
    assert work.reason(other, "Fix") == ("copy", None, "author date")


def test_an_old_commit_is_backported_with_no_more_than_its_subject(repo, work, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_SEARCHED", 1)
    repo.git("branch", "release")
    repo.define("app.py", "total")
    repo.save("Add totals (#12)")
    work.mark(repo, "Fix")
    repo.commit("lib.py")
    repo.switch("release")
    repo.define("app.py", "total")
    repo.tweak("app.py", "total", 1)
    repo.save("[1.x] Add totals (#12) (#14)", **LATER)
    assert work.reason(repo, "Fix") == ("copy", 92, "subject")


def test_a_commit_is_known_by_the_id_that_git_wrote_into_a_message(feat, work):
    feat.switch("main")
    feat.append("app.py", "something else")
    feat.save(f"Tax\n\n(cherry picked from commit {work.commits['B']})")
    assert work.seen(feat) == "B"


FILTERS = {
    "file": ["--index-filter", "git rm -q --cached --ignore-unmatch src/.env"],
    "text": ["--tree-filter", "if [ -f src/cart.py ]; then echo masked >src/cart.py; fi"],
    "folder": ["--subdirectory-filter", "src"],
    "message": ["--msg-filter", "tr a-z A-Z"],
    "author": ["--env-filter", "GIT_AUTHOR_NAME=New GIT_AUTHOR_EMAIL=new@example.com"],
}


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("newest", [1, 64], ids=["old", "recent"])
def test_a_filtered_history_keeps_its_work(repo, work, monkeypatch, name, newest):
    monkeypatch.setattr(limits, "ALWAYS_SEARCHED", newest)

    def save(subject, day):
        date = f"2036-01-{day:02}T00:00Z"
        repo.save(subject, GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
        work.mark(repo, subject)

    repo.edit("src/.env")
    repo.define("src/cart.py", "total")
    save("First", 1)
    repo.branch("feat")
    repo.define("src/tax.py", "tax")
    save("Branch", 2)
    repo.switch("main")
    repo.define("src/vat.py", "vat")
    save("Main", 3)
    repo.git("merge", "--no-commit", "feat")
    save("Merge", 4)
    repo.git("branch", "-d", "feat")
    work.survey(repo)
    repo.git("filter-branch", *FILTERS[name], "main", FILTER_BRANCH_SQUELCH_WARNING="1")
    repo.git("update-ref", "-d", "refs/original/refs/heads/main")
    repo.collect_garbage()
    assert work.seen(repo) == "Branch First Main Merge"
    repo.switch("--detach", "HEAD~1")
    assert work.seen(repo) == "First Main"
