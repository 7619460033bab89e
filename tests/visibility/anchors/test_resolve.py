"""The finders of anchors, on a repository and with no store."""

from datetime import datetime, timezone

import pytest

from branchmem.core.anchors import CARRIED, Link, State
from branchmem.core.records import Draft
from branchmem.git.repository import Repository
from branchmem.visibility.anchors.assign import anchor_now
from branchmem.visibility.anchors.resolve import conclude, resolve
from branchmem.visibility.history import History
from branchmem.visibility.reflogs import Reflogs


def pending(repo, *paths):
    draft = Draft(files_modified=paths, author="Dev <d@x>", created_at=datetime.now(timezone.utc))
    return anchor_now(draft, Repository.locate(repo.path), "ours").anchor._replace(id=1)


def resolved(repo, *anchors, clone="ours"):
    history = History(Reflogs.read(Repository.locate(repo.path), None), None)
    history.update({anchor.commit for anchor in anchors}, None)
    first, again = (
        conclude(resolve(anchors, [], set(), clone, history), [], history) for _ in range(2)
    )
    assert first._replace(added=(), held=()) == again._replace(added=(), held=())
    return first


def test_an_edit_is_held_by_its_files_and_then_carried_by_its_commit(repo):
    repo.edit("app.py")
    anchor = pending(repo, "app.py")
    found = resolved(repo, anchor)
    assert (found.held, found.changed, [*found.stamps]) == ({1}, [], [f"{repo.path}/app.py"])
    commit = repo.save()
    assert resolved(repo, anchor).changed == [anchor.carried_by(commit)]


def test_another_clone_links_an_edit_to_its_commit_and_changes_no_state(repo):
    repo.define("app.py", "total")
    anchor = pending(repo, "app.py")
    commit = repo.save()
    found = resolved(repo.clone("other"), anchor, clone="theirs")
    assert (found.changed, found.links) == ([], [Link(anchor.origin.work_id, commit, CARRIED)])


@pytest.mark.parametrize(
    ("paths", "state"), [((), State.FALLEN_BACK), (("app.py",), State.THROWN_AWAY)]
)
def test_only_its_own_clone_gives_up_on_work(repo, paths, state):
    repo.branch("feat")
    repo.edit("app.py")
    anchor = pending(repo, *paths)
    repo.switch("--discard-changes", "main")
    repo.git("branch", "-D", "feat")
    assert resolved(repo, anchor).changed == [anchor._replace(state=state)]
    assert resolved(repo, anchor, clone="theirs").changed == []


@pytest.mark.parametrize(("mode", "is_kept"), [("--soft", True), ("--hard", False)])
def test_a_reset_that_keeps_its_changes_gives_pending_work_that_leads_on(repo, mode, is_kept):
    repo.branch("feat")
    undone = repo.commit("app.py")
    repo.git("reset", mode, "HEAD~")
    added = resolved(repo).added
    assert [anchor.origin.undoes for anchor in added] == [undone] * is_kept
    assert not resolved(repo, *added).added
    again = repo.commit("app.py")
    assert resolved(repo, *added).links == [Link(undone, again, "recommit")] * is_kept
