"""A line of work keeps its own observations through git's less usual moves."""

import time

import pytest

from tests.capture.agents import Agent
from tests.support.repos import Repo
from tests.support.stories import opened, sees, store, why
from tests.visibility.test_uncommitted import note_edit

pytestmark = pytest.mark.slow


def stop_to_edit(repo, *rebase):
    repo.git("rebase", "-i", *rebase, GIT_SEQUENCE_EDITOR="perl -pi -e 's/^pick/edit/ if $. == 1'")


def next_second():
    """Reflogs keep whole seconds."""
    time.sleep(1.02 - time.time() % 1)


@pytest.mark.parametrize(
    "moves",
    [
        ["reset --hard"],
        ["stash", "stash drop"],
        ["restore .", "switch main", "switch fix"],
        ["restore .", "switch main", "branch -D fix", "switch -c fix"],
    ],
    ids=lambda moves: moves[-1],
)
def test_after_a_reset_or_an_absence_another_change_at_the_same_place_is_not_the_edit(repo, moves):
    repo.branch("fix")
    note_edit(repo, "A")
    for move in moves:
        repo.git(*move.split())
    repo.commit("app.py")
    repo.switch("main")
    repo.git("merge", "fix")
    repo.git("branch", "-d", "fix")
    assert sees(repo) == ""


def test_an_edit_that_comes_back_from_a_stash_is_carried_by_what_remains_of_it(repo):
    repo.edit("app.py", 9)
    note_edit(repo, "A")
    repo.git("stash")
    repo.git("stash", "pop")
    repo.commit("app.py", 9)
    assert sees(repo) == sees(repo.clone("other")) == "A"


def test_a_branch_made_from_a_stash_has_its_edits(repo):
    note_edit(repo, "A")
    repo.git("stash")
    repo.commit("lib.py")
    repo.git("stash", "branch", "later")
    assert sees(repo) == "A"


def test_an_edit_that_was_seen_to_be_undone_is_not_carried_by_its_replacement(repo):
    note_edit(repo, "A")
    repo.git("restore", ".")
    repo.branch("other")
    assert sees(repo) == ""
    repo.commit("app.py")
    assert sees(repo) == ""


@pytest.mark.parametrize(("reworked", "expected"), [([9], "A"), ([5, 9], "")])
def test_a_commit_that_is_undone_and_reworked_keeps_its_notes_with_half_its_lines(
    repo, reworked, expected
):
    repo.branch("feat")
    repo.edit("app.py", 5)
    note_edit(repo, "A", line=9)
    repo.save("wip")
    assert sees(repo) == "A"
    repo.git("reset", "HEAD~1")
    for line in reworked:
        repo.edit("app.py", line)
    repo.save()
    assert sees(repo) == expected


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff"])
def test_a_merge_tells_which_removed_worktree_made_a_commit(repo, how):
    places = {name: repo.worktree(name) for name in ("one", "two")}
    for name, place in places.items():
        store(place, f"{name}-finding")
        note_edit(place, f"{name}-edit")
    for place in places.values():
        place.commit("app.py")
    repo.git("merge", how, "--no-edit", "two")
    for name, place in places.items():
        repo.git("worktree", "remove", place.path)
        repo.git("branch", "-D", name)
    assert sees(repo) == "two-edit two-finding"


def test_an_orphan_branch_keeps_what_was_stored_before_its_first_commit(url, repo):
    elsewhere = repo.worktree("elsewhere")
    repo.switch("--orphan", "pages")
    store(repo, "Finding")
    note_edit(repo, "Edit", "index.html")
    note_edit(repo, "Dropped", "draft.html")
    assert (sees(repo), sees(elsewhere)) == ("Dropped Edit Finding", "")
    with opened(repo) as memory:
        assert "Finding" in str(memory.context())
    (repo.path / "draft.html").unlink()
    repo.save()
    assert (sees(repo), sees(elsewhere)) == ("Edit Finding", "")
    with opened(repo) as memory:
        assert "Edit" in str(memory.context())


def test_two_root_commits_of_one_second_are_no_copies_of_each_other(repo):
    [root] = repo.git("log", "--max-parents=0", "--format=%aI").split()
    repo.switch("--orphan", "pages")
    note_edit(repo, "Edit", "index.html")
    repo.save(GIT_AUTHOR_DATE=root, GIT_COMMITTER_DATE=root)
    assert sees(repo) == "Edit"
    repo.switch("main")
    assert sees(repo) == ""


def test_an_agents_turn_on_an_orphan_branch_stays_there(repo):
    repo.switch("--orphan", "pages")
    Agent(repo.path).asked("Add it").writes("index.html", "Hello\n").says("Added the page.")
    repo.save()
    assert sees(repo) != ""
    repo.switch("main")
    assert sees(repo) == ""


@pytest.mark.parametrize(("commits", "expected"), [(False, "Finding"), (True, "")])
def test_the_findings_of_an_orphan_branch_that_is_gone_fall_back_unless_it_had_begun(
    repo, commits, expected
):
    repo.switch("--orphan", "pages")
    store(repo, "Finding")
    note_edit(repo, "Edit", "index.html")
    if commits:
        repo.save()
    repo.switch("main")
    repo.git("branch", "-D", "pages", check=commits)
    repo.git("clean", "--force")
    assert sees(repo) == expected


def test_an_orphan_branch_does_not_carry_the_work_of_the_branch_before_it(repo):
    repo.branch("feat")
    store(repo, "Finding")
    note_edit(repo, "Edit")
    repo.git("checkout", "--orphan", "pages")
    repo.save()
    assert sees(repo) == ""
    repo.switch("feat")
    assert sees(repo) == "Finding"


def test_an_edit_is_found_in_the_oldest_commit_of_a_clone_that_was_cut_short(repo):
    repo.publish()
    note_edit(repo, "A")
    repo.save()
    repo.git("push", "origin", "main")
    repo.git("fetch", "--depth=1")
    assert sees(repo) == "A"


@pytest.mark.parametrize(("ending", "expected"), [("--abort", ""), ("--continue", "A")])
def test_a_note_on_an_amend_in_a_rebase_shares_its_fate(repo, ending, expected):
    repo.branch("feat")
    repo.commit("a.py")
    stop_to_edit(repo, "main")
    repo.edit("a.py", 5)
    repo.git("commit", "-a", "--amend", "--no-edit")
    store(repo, "A", files_modified=["a.py"])
    repo.git("rebase", ending)
    repo.switch("main")
    repo.git("merge", "feat")
    assert sees(repo) == expected
    repo.switch("feat")
    repo.commit("b.py")
    assert sees(repo) == expected


def test_a_finding_at_a_conflict_goes_back_to_the_branch_when_the_rebase_is_aborted(repo):
    repo.branch("feat")
    repo.commit("app.py")
    repo.switch("main")
    repo.commit("app.py")
    repo.git("rebase", "main", "feat", check=False)
    store(repo, "Finding")
    note_edit(repo, "Resolution")
    repo.git("rebase", "--abort")
    assert sees(repo) == "Finding"
    repo.commit("app.py")
    assert sees(repo) == "Finding"
    repo.switch("main")
    assert sees(repo) == ""


def test_a_rebase_that_only_switches_branches_leaves_the_line(repo):
    repo.git("branch", "other")
    repo.branch("feat")
    store(repo, "A")
    repo.git("rebase", "main", "other")
    repo.commit("a.py")
    assert sees(repo) == ""


def test_a_copy_of_a_branch_has_no_commit_of_its_own(repo):
    repo.branch("feat")
    repo.commit("a.py")
    repo.git("branch", "--copy", "copy")
    repo.switch("copy")
    note = store(repo, "A")
    repo.switch("feat")
    assert why(repo, note).endswith("this checkout is on another line of work")


@pytest.mark.parametrize("start", [[], ["feat"]], ids=["HEAD", "name"])
def test_a_worktree_made_from_a_fresh_branch_has_its_findings_and_carries_them(repo, start):
    repo.branch("feat")
    earlier = repo.worktree("earlier")
    earlier.commit("b.py")
    next_second()
    store(repo, "Finding")
    note_edit(repo, "Edit")
    repo.git("worktree", "add", "-b", "later", "../later", *start)
    later = Repo(repo.path.parent / "later")
    assert (sees(later), sees(earlier)) == ("Finding", "")
    later.commit("a.py")
    earlier.git("merge", "--no-edit", "later")
    assert (sees(later), sees(earlier), sees(repo)) == ("Finding", "Finding", "Edit Finding")


def test_a_worktree_that_may_have_been_made_from_another_head_has_no_findings(repo):
    store(repo.worktree("feat"), "A")
    next_second()
    assert sees(repo.worktree("sibling")) == ""


def test_a_worktree_made_after_leaving_the_branch_has_no_findings(repo):
    repo.branch("feat")
    store(repo, "A")
    repo.switch("main")
    sibling = repo.worktree("sibling")
    repo.switch("feat")
    assert sees(sibling) == ""


def test_an_aborted_am_gives_a_fresh_branch_no_commit(repo, tmp_path):
    repo.branch("mailed")
    repo.commit("app.py")
    repo.git("format-patch", "-1", "--output", tmp_path / "patch")
    repo.switch("main")
    repo.commit("app.py")
    repo.branch("fresh")
    store(repo, "A")
    repo.git("am", tmp_path / "patch", check=False)
    repo.git("am", "--abort")
    store(repo, "B")
    assert sees(repo) == "A B"
    repo.switch("main")
    assert sees(repo) == ""
