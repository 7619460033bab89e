"""Work that is recorded before it is committed."""

import pytest

from tests.support.repos import Repo
from tests.support.stories import sees, store, why

pytestmark = pytest.mark.slow


def note_edit(repo, title, name="app.py", line=1):
    repo.edit(name, line)
    return store(repo, title, files_modified=[name])


def test_a_branch_without_commits_keeps_its_findings(url, repo):
    store(repo, "Base")
    repo.branch("feat")
    store(repo, "A")
    assert sees(repo) == "A Base"
    repo.switch("main")
    assert sees(repo) == "Base"
    repo.branch("other")
    assert sees(repo) == "Base"


def test_parallel_worktrees_do_not_see_each_other(repo):
    one, two = repo.worktree("one"), repo.worktree("two")
    note_edit(one, "One")
    note_edit(two, "Two")
    assert (sees(one), sees(two), sees(repo)) == ("One", "Two", "")


def test_the_same_edit_committed_by_a_parallel_worktree_does_not_carry_it(repo):
    one, two = repo.worktree("one"), repo.worktree("two")
    one.edit("app.py", 1, "import os")
    store(one, "One", files_modified=["app.py"])
    two.commit("app.py", 1, "import os")
    assert (sees(two), sees(one)) == ("", "One")


def test_a_detached_worktree_keeps_its_work_until_that_is_merged(repo):
    task = repo.worktree("task", "--detach")
    store(task, "Finding")
    note_edit(task, "Edit")
    assert (sees(task), sees(repo)) == ("Edit Finding", "")
    task.branch("feat")
    task.save()
    assert (sees(task), sees(repo)) == ("Edit Finding", "")
    repo.git("merge", "feat")
    assert sees(repo) == "Edit Finding"


def test_a_new_worktree_in_the_place_of_an_old_one_does_not_inherit_its_edits(repo):
    note_edit(repo.worktree("task", "--detach"), "Old")
    repo.git("worktree", "remove", "--force", "../task")
    assert sees(repo.worktree("task", "--detach")) == ""


def test_a_finding_follows_the_first_commit(repo):
    repo.branch("feat")
    note = store(repo, "A")
    first = repo.commit("a.py")
    repo.switch("main")
    assert sees(repo) == ""
    repo.git("merge", "--no-ff", "--no-edit", "feat")
    assert why(repo, note) == (
        f"visible: its work on feat went into {first[:7]}, which is an ancestor of HEAD"
    )


@pytest.mark.parametrize("in_worktree", [False, True])
@pytest.mark.parametrize("lands", [False, True])
def test_a_branch_that_is_deleted_unobserved_is_judged_by_its_commits(repo, in_worktree, lands):
    place = repo.worktree("feat") if in_worktree else repo
    if not in_worktree:
        repo.branch("feat")
    store(place, "Finding")
    note_edit(place, "Edit", "a.py")
    place.save()
    place.commit("b.py")
    if in_worktree:
        repo.git("worktree", "remove", place.path)
    repo.switch("main")
    repo.git("branch", "sibling")
    if lands:
        repo.squash("feat")
    repo.git("branch", "-D", "feat")
    assert sees(repo) == ("Edit Finding" if lands else "")
    repo.switch("sibling")
    assert sees(repo) == ""


def test_a_worktree_that_is_thrown_away_leaves_its_findings_and_not_its_edits(repo):
    attempt = repo.worktree("try")
    store(attempt, "Finding", files_read=["app.py"])
    edit = note_edit(attempt, "Edit")
    repo.git("worktree", "remove", "--force", attempt.path)
    repo.git("branch", "-D", "try")
    repo.commit("app.py")
    assert sees(repo) == "Finding"
    assert "were dropped" in why(repo, edit)


def test_only_the_clone_that_had_a_branch_can_tell_that_it_vanished(repo):
    other = repo.clone("other")
    repo.branch("feat")
    store(repo, "A")
    other.branch("feat")
    assert sees(other) == ""
    repo.switch("main")
    repo.git("branch", "-D", "feat")
    assert sees(other) == ""
    assert sees(repo) == sees(other) == "A"


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_branch_that_is_renamed_before_its_first_commit_keeps_its_work(repo, checked_out):
    repo.branch("feat")
    store(repo, "A")
    if not checked_out:
        repo.switch("main")
    repo.git("branch", "-m", "feat", "better")
    repo.switch("main")
    assert sees(repo) == ""
    repo.switch("better")
    assert sees(repo) == "A"


def test_making_a_branch_never_changes_what_you_see(repo):
    repo.branch("feat")
    store(repo, "A")
    repo.branch("next")
    assert sees(repo) == "A"
    repo.branch("sibling", "main")
    assert sees(repo) == ""


def test_a_stacked_branch_without_commits_does_not_leak_down(repo):
    repo.branch("lower")
    repo.commit("a.py")
    repo.branch("upper")
    store(repo, "Upper")
    repo.switch("lower")
    store(repo, "Lower")
    assert sees(repo) == "Lower"
    repo.switch("upper")
    assert sees(repo) == "Lower Upper"


def test_a_fresh_branch_that_catches_up_with_main_still_has_no_commit(repo):
    repo.git("branch", "feat")
    repo.commit("app.py")
    repo.switch("feat")
    store(repo, "Before")
    repo.git("merge", "main")
    store(repo, "After")
    assert sees(repo) == "After Before"
    repo.switch("main")
    assert sees(repo) == ""


def test_an_edit_on_main_goes_with_the_branch_that_commits_it(repo):
    note_edit(repo, "A")
    assert sees(repo.worktree("elsewhere")) == ""
    repo.branch("feat")
    assert sees(repo) == "A"
    repo.save()
    repo.switch("main")
    assert sees(repo) == ""
    repo.squash("feat")
    assert sees(repo) == "A"


def test_a_commit_of_other_work_does_not_carry_an_edit(repo):
    repo.branch("feat")
    note_edit(repo, "A")
    repo.edit("lib.py")
    repo.git("commit", "lib.py", "-m", "other work")
    assert sees(repo) == "A"
    elsewhere = repo.worktree("elsewhere", "--detach")
    assert sees(elsewhere) == ""


def test_an_edit_that_is_reworked_before_the_commit_is_carried(repo):
    repo.branch("feat")
    note_edit(repo, "A")
    repo.commit("app.py")
    repo.switch("main")
    repo.git("merge", "feat")
    assert sees(repo) == "A"


def test_an_edit_that_is_undone_is_not_carried_by_another_change_to_the_file(repo):
    note_edit(repo, "A")
    repo.git("restore", "app.py")
    repo.commit("app.py", 20)
    assert sees(repo) == ""


@pytest.mark.parametrize("in_worktree", [False, True])
def test_a_stashed_edit_goes_where_it_is_committed(repo, in_worktree):
    repo.git("branch", "other")
    repo.branch("feat")
    note_edit(repo, "A")
    repo.git("stash")
    repo.commit("lib.py")
    assert sees(repo) == ""
    if in_worktree:
        repo.git("worktree", "add", "../other", "other")
    else:
        repo.switch("other")
    other = Repo(repo.path.parent / "other") if in_worktree else repo
    other.git("stash", "pop")
    other.save()
    assert sees(other) == "A"
    repo.switch("feat")
    assert sees(repo) == ""


def test_a_file_that_is_already_committed_anchors_at_head(repo):
    repo.commit("app.py")
    store(repo, "A", files_modified=["app.py"])
    assert sees(repo.clone("other")) == "A"


@pytest.mark.parametrize("name", ["develop", "production"])
def test_the_branch_that_a_repository_began_on_is_its_default(tmp_path, name):
    other = Repo.started(tmp_path / "other", name)
    other.branch("feat")
    store(other, "A")
    other.switch(name)
    store(other, "Base")
    assert sees(other) == "Base"
    other.switch("feat")
    assert sees(other) == "A Base"


def test_a_branch_checked_out_from_its_remote_has_its_own_commits(repo):
    repo.branch("feat")
    repo.commit("a.py")
    repo.git("branch", "stacked")
    repo.switch("main")
    reviewer = repo.clone("reviewer")
    reviewer.switch("feat")
    store(reviewer, "Review")
    repo.switch("feat")
    assert sees(repo) == "Review"


@pytest.mark.parametrize(("source", "expected"), [("develop", "A"), ("main", "")])
def test_a_branch_has_its_own_commits_once_it_has_pulled_some(repo, source, expected):
    repo.git("branch", "develop")
    teammate = repo.publish().clone("teammate")
    teammate.switch(source)
    teammate.commit("lib.py")
    teammate.git("push", "origin", "--force", "HEAD", *["HEAD:develop"] * (source == "main"))
    repo.switch("develop")
    repo.git("fetch")
    repo.git("pull", "origin", "develop")
    repo.git("branch", "earlier", "origin/develop")
    store(repo, "A")
    repo.switch("earlier")
    assert sees(repo) == expected


def test_without_reflogs_the_graph_still_tells_which_commit_came_first(tmp_path):
    repo = Repo.init(tmp_path / "plain")
    repo.git("config", "core.logAllRefUpdates", "false")
    repo.commit("app.py")
    repo.branch("feat")
    store(repo, "A")
    repo.commit("a.py")
    repo.switch("main")
    assert sees(repo) == ""
    repo.squash("feat")
    assert sees(repo) == "A"


def test_a_new_branch_with_an_old_name_stays_apart_after_the_reflogs_expire(repo):
    for title in ("Old", "New"):
        repo.git("branch", "-D", "fix", check=False)
        assert sees(repo) == ("Old" if title == "New" else "")
        repo.git("reflog", "expire", "--expire=now", "--all")
        repo.branch("fix")
        store(repo, title)
        repo.switch("main")
    assert sees(repo) == "Old"


def test_a_sibling_that_is_merged_and_deleted_does_not_take_a_finding_along(repo):
    repo.branch("feat")
    store(repo, "A")
    repo.branch("hotfix", "main")
    repo.commit("app.py")
    repo.switch("main")
    repo.git("merge", "hotfix")
    repo.git("branch", "-d", "hotfix")
    assert sees(repo) == ""
    repo.switch("feat")
    assert sees(repo) == "A"


@pytest.mark.parametrize("lands", [False, True])
def test_a_child_branch_carries_a_finding_without_taking_it_from_its_branch(repo, lands):
    repo.branch("feat")
    store(repo, "A")
    repo.branch("spike")
    repo.commit("a.py")
    assert sees(repo) == "A"
    repo.switch("feat")
    assert sees(repo) == "A"
    repo.switch("main")
    if lands:
        repo.squash("spike")
    assert sees(repo) == ("A" if lands else "")


@pytest.mark.parametrize(("landing", "expected"), [(["one", "two"], "one two"), (["two"], "")])
def test_findings_of_removed_worktrees_that_cannot_be_told_apart_wait_for_all(
    repo, landing, expected
):
    places = {name: repo.worktree(name) for name in ("one", "two")}
    for name, place in places.items():
        store(place, name)
    for name, place in places.items():
        place.commit(f"{name}.py")
    for name, place in places.items():
        if name in landing:
            repo.squash(name)
        repo.git("worktree", "remove", place.path)
        repo.git("branch", "-D", name)
    assert sees(repo) == expected


def test_a_fresh_branch_has_no_commit_even_when_its_source_is_gone(repo):
    repo.branch("lower")
    repo.commit("a.py")
    repo.git("branch", "upper")
    repo.switch("main")
    repo.squash("lower")
    repo.git("branch", "-D", "lower")
    repo.switch("upper")
    store(repo, "A")
    repo.switch("main")
    assert sees(repo) == ""


def test_an_edit_that_a_rebase_puts_aside_is_not_thrown_away(repo):
    repo.branch("feat")
    note_edit(repo, "A", "lib.py")
    repo.edit("app.py", 5)
    repo.git("commit", "app.py", "-m", "mine")
    repo.git("stash")
    repo.switch("main")
    repo.commit("app.py", 5)
    repo.switch("feat")
    repo.git("stash", "pop")
    repo.git("rebase", "--autostash", "main", check=False)
    sees(repo)
    repo.git("rebase", "--abort")
    assert sees(repo) == "A"


def test_a_detached_worktree_that_catches_up_keeps_its_work(repo):
    task = repo.worktree("task", "--detach")
    store(task, "Finding")
    note_edit(task, "Edit")
    repo.commit("lib.py")
    task.switch("--detach", "main")
    assert (sees(task), sees(repo)) == ("Edit Finding", "")


def test_a_finding_follows_its_pushed_branch_when_its_clone_is_never_used_again(repo):
    origin = repo.publish()
    cloud = origin.clone("cloud")
    cloud.branch("feat")
    store(cloud, "A")
    cloud.commit("a.py")
    cloud.git("push", "origin", "feat")
    repo.git("fetch")
    assert sees(repo) == ""
    origin.host_squashes("feat")
    repo.git("pull", "--prune")
    assert sees(repo) == "A"
