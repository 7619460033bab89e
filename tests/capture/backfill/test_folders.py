"""Which past sessions are a project's."""

import shutil

import pytest

from tests.capture.backfill.past import Past, code
from tests.support.stories import opened, store, titles


@pytest.mark.parametrize("is_removed", [False, True])
@pytest.mark.parametrize("where", ["../wt", ".worktrees/wt"])
def test_a_worktrees_sessions_are_the_projects_even_after_its_removal(past, where, is_removed):
    past.sh(f"echo .worktrees > .git/info/exclude && git worktree add -q -b feat {where}")
    tree = (past.path / where).resolve()
    past.session("s1", tree / "shop").builds("refund")
    past.commit(folder=tree)
    past.session("s2", tree).finds("Refunds")
    past.squash("feat")
    if is_removed:
        past.sh(f"git worktree remove {where} && git branch -D feat")
    past.backfill()
    assert past.shown() == ["shop/refund.py", "Refunds"]
    assert past.notes()[1].files_read == ("shop/cart.py",)


@pytest.mark.parametrize("is_removed", [False, True])
@pytest.mark.parametrize("where", ["shop-two", "shop/scratch/other"])
def test_another_repositorys_sessions_are_not(past, tmp_path, where, is_removed):
    other = Past(tmp_path / where)
    session = other.session().builds("ledger")
    if where == "shop-two":  # where a file's name alone proves nothing
        session.finds("Ledgers")
    other.commit()
    if is_removed:
        shutil.rmtree(other.path)
    assert (past.backfill().sessions, past.notes(all=True)) == ({}, [])


def test_a_session_above_the_repository_gives_the_turns_that_worked_in_it(past, tmp_path):
    other = Past(tmp_path / "other", past.now)
    session = past.session(folder=tmp_path).builds("refund", "shop/refund.py")
    session.asked("Copy the cart").reads("shop/shop/cart.py").writes("other/a.py", code("a"))
    session.says("The other project now has a cart of its own.")
    session.asked("What is the capital of Peru?").says("The capital of Peru is Lima.")
    past.commit(), other.commit()
    past.backfill()
    assert [note.files_modified for note in past.notes(all=True)] == [("refund.py",)]


def test_a_second_clone_is_read_with_its_own_history(past, tmp_path):
    store(past.path, "Known")
    past.sh("git clone -q . ../second")
    store(second := tmp_path / "second", "Known too")
    past.session(folder=second).builds("refund")
    past.commit(folder=second)
    assert past.backfill().observations == 1
    assert (len(titles(past.path)), len(titles(second))) == (2, 3)


def test_a_plain_folder_has_its_own_sessions_and_not_a_repositorys_in_it(past, tmp_path):
    past.session().finds("Prices")
    past.session("s2", tmp_path).builds("notes")
    with opened(tmp_path) as memory:
        memory.backfill()
        assert [note.files_modified for note in memory.list()] == [("notes.py",)]
