"""Work that reaches HEAD under other commit ids."""

import pytest

from tests.support.stories import sees, store, titles, why

pytestmark = pytest.mark.slow


@pytest.fixture
def feat(repo):
    """On the branch feat, with observation A at its first commit and B at its second."""
    repo.branch("feat")
    repo.commit("app.py", 10)
    store(repo, "A")
    repo.commit("b.py")
    store(repo, "B")
    return repo


def test_a_squash_lands_every_commit_and_only_from_there_on(url, feat):
    tip = feat.head
    note = store(feat, "C")
    feat.switch("main")
    feat.commit("app.py", 12)
    assert sees(feat) == ""
    landed = feat.squash("feat")
    assert sees(feat) == "A B C"
    assert sees(feat, ancestry_only=True) == ""
    assert why(feat, note) == f"visible: {tip[:7]} on feat landed as {landed[:7]} (squash)"
    feat.git("reset", "--hard", "HEAD~1")
    assert sees(feat) == ""


def test_a_squash_is_found_after_main_rewrites_its_lines(feat):
    feat.switch("main")
    feat.squash("feat")
    feat.commit("app.py", 10)
    feat.commit("b.py")
    assert sees(feat) == "A B"


def test_a_squash_is_found_when_later_commits_were_never_seen(feat):
    feat.commit("c.py")
    feat.switch("main")
    feat.squash("feat")
    feat.git("branch", "-D", "feat")
    assert sees(feat) == "A B"


def test_a_squash_is_found_when_worktree_and_reflogs_are_gone(repo):
    task = repo.worktree("task")
    task.commit("a.py")
    store(task, "A")
    task.commit("a.py")
    repo.squash("task")
    repo.git("worktree", "remove", task.path)
    repo.git("branch", "-D", "task")
    assert sees(repo) == "A"


def test_a_squash_is_found_after_garbage_collection(feat):
    feat.switch("main")
    feat.squash("feat")
    feat.git("branch", "-D", "feat")
    feat.collect_garbage()
    assert sees(feat) == "A B"


def test_a_hosted_squash_reaches_a_clone_that_never_had_the_branch(url, repo):
    origin = repo.publish()
    teammate = origin.clone("teammate")
    repo.branch("feat")
    for name in "AB":
        repo.commit(f"{name}.py")
        store(repo, name)
    repo.git("push", "origin", "feat")
    origin.host_squashes("feat")
    teammate.git("fetch")
    assert sees(teammate) == ""
    teammate.git("merge")
    assert sees(teammate) == "A B"


def test_an_edited_squash_reaches_a_clone_that_never_had_the_branch(url, repo):
    repo.branch("feat")
    repo.define("cart.py", "total")
    tip = repo.save()
    note = store(repo, "A")
    repo.switch("main")
    teammate = repo.clone("teammate", "--single-branch")
    teammate.define("cart.py", "total")
    teammate.tweak("cart.py", "total", 1)
    landed = teammate.save_as_host()
    assert sees(teammate) == "A"
    assert why(teammate, note) == (
        f"visible: {tip[:7]} on feat landed as {landed[:7]} (squash, 92% of the lines, same author)"
    )


def test_a_branch_that_merged_main_lands(feat):
    feat.switch("main")
    feat.commit("lib.py")
    feat.switch("feat")
    feat.git("merge", "--no-edit", "main")
    store(feat, "AtMerge")
    feat.commit("b.py", 20)
    feat.switch("main")
    feat.squash("feat")
    assert sees(feat) == "A AtMerge B"


def test_a_squash_reaches_a_sibling_only_through_main(feat):
    feat.branch("other", "main")
    feat.commit("other.py")
    feat.switch("main")
    feat.squash("feat")
    feat.switch("other")
    assert sees(feat) == ""
    feat.git("rebase", "main")
    assert sees(feat) == "A B"


def test_work_after_a_squash_lands_with_the_next(feat):
    feat.switch("main")
    feat.squash("feat")
    feat.switch("feat")
    feat.commit("c.py")
    store(feat, "C")
    feat.commit("d.py")
    feat.switch("main")
    assert sees(feat) == "A B"
    feat.squash("feat")
    assert sees(feat) == "A B C"


def test_stacked_branches_land_one_by_one(feat):
    feat.branch("upper")
    feat.commit("c.py")
    feat.commit("c.py", 20)
    store(feat, "Upper")
    feat.switch("main")
    feat.squash("feat")
    assert sees(feat) == "A B"
    feat.git("rebase", "--onto", "main", "feat", "upper")
    feat.switch("main")
    feat.squash("upper")
    assert sees(feat) == "A B Upper"


def test_a_branch_squashed_into_another_lands_with_that_one(repo):
    repo.branch("lower")
    repo.commit("a.py")
    repo.branch("upper")
    repo.commit("b.py")
    store(repo, "Upper")
    repo.commit("c.py")
    repo.switch("lower")
    repo.commit("a.py", 20)
    repo.squash("upper")
    repo.switch("main")
    repo.squash("lower")
    repo.git("branch", "-D", "lower", "upper")
    assert sees(repo) == "Upper"


def test_a_squash_lands_in_a_file_that_main_renamed(feat):
    feat.switch("main")
    feat.git("mv", "app.py", "main.py")
    feat.save()
    feat.squash("feat")
    assert sees(feat) == "A B"


def test_a_squash_that_holds_more_than_the_branch_lands_it(feat):
    feat.switch("main")
    feat.git("merge", "--squash", "feat")
    feat.edit("lib.py")
    feat.save()
    assert sees(feat) == "A B"


def test_a_squash_lands_a_branch_whose_middle_was_picked_before(feat):
    feat.commit("c.py")
    store(feat, "C")
    feat.switch("main")
    feat.commit("lib.py")
    feat.git("cherry-pick", "feat~1")
    assert sees(feat) == "B"
    feat.squash("feat")
    assert sees(feat) == "A B C"


def test_a_conflicted_squash_lands_by_the_message_that_git_wrote(feat):
    feat.switch("main")
    feat.commit("app.py", 10)
    feat.git("merge", "--squash", "feat", check=False)
    feat.git("checkout", "--ours", "app.py")
    feat.edit("app.py", 10)
    feat.git("commit", "-a", "--no-edit")
    assert sees(feat) == "A B"


def test_a_squash_from_a_machine_with_a_wrong_clock_lands(feat):
    feat.switch("main")
    feat.squash("feat", GIT_COMMITTER_DATE="2001-01-01T00:00Z", GIT_AUTHOR_DATE="2001-01-01T00:00Z")
    assert sees(feat) == "A B"


def test_binary_files_modes_and_deletions_land(repo):
    repo.branch("feat")
    (repo.path / "logo.png").write_bytes(b"\0\1\2")
    repo.save()
    store(repo, "Binary")
    (repo.path / "app.py").chmod(0o755)
    (repo.path / "lib.py").unlink()
    repo.save()
    store(repo, "Mode")
    repo.switch("main")
    repo.commit("app.py")
    repo.squash("feat")
    assert sees(repo) == "Binary Mode"


def test_a_rebase_keeps_work_on_the_branch_until_it_is_merged(feat):
    feat.switch("main")
    feat.commit("lib.py")
    feat.git("rebase", "main", "feat")
    assert sees(feat) == "A B"
    feat.switch("main")
    assert sees(feat) == ""
    feat.git("merge", "feat")
    assert sees(feat) == "A B"


@pytest.mark.parametrize("observed", [True, False])
def test_a_rebase_through_a_conflict_keeps_the_commit(feat, observed):
    feat.switch("main")
    feat.commit("app.py", 10)
    feat.git("rebase", "main", "feat", check=False)
    if observed:
        store(feat, "During")
    feat.git("checkout", "--theirs", "app.py")
    feat.edit("app.py", 10)
    feat.git("add", "-A")
    feat.git("rebase", "--continue")
    feat.switch("main")
    assert not observed or sees(feat) == ""
    feat.git("merge", "feat")
    feat.git("branch", "-d", "feat")
    assert sees(feat) == ("A B During" if observed else "A B")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("2d", "A C"),
        ("2s/^pick/fixup/", "A B C"),
        ("2,3s/^pick/squash/", "A B C"),
        ("2{h;d};3{s/^pick/fixup/;G}", "A B C"),
    ],
)
def test_an_interactive_rebase_keeps_what_it_folds_and_loses_what_it_drops(feat, script, expected):
    feat.commit("app.py", 30)
    store(feat, "C")
    feat.git("rebase", "-i", "main", GIT_SEQUENCE_EDITOR=f"sed -i.old '{script}'")
    assert sees(feat) == expected


def test_amend_then_rebase_then_squash_is_one_chain(repo):
    repo.branch("feat")
    repo.commit("a.py")
    note = store(repo, "A")
    repo.edit("a.py")
    repo.git("commit", "-a", "--amend", "-m", "reworded")
    repo.commit("b.py")
    repo.switch("main")
    repo.commit("app.py")
    repo.git("rebase", "main", "feat")
    repo.switch("main")
    repo.squash("feat")
    repo.git("branch", "-D", "feat")
    assert sees(repo) == "A"
    assert "(amend), then " in why(repo, note)


def test_commits_that_are_reset_and_made_again_keep_their_observations(feat):
    feat.git("reset", "--soft", "main")
    feat.commit("c.py")
    assert sees(feat) == "A B"


def test_a_cherry_pick_brings_one_commit(feat):
    feat.switch("main")
    feat.commit("lib.py")
    feat.git("cherry-pick", "feat")
    assert sees(feat) == "B"


def test_a_cherry_pick_through_a_conflict_brings_its_commit(feat):
    feat.switch("main")
    feat.commit("app.py", 10)
    feat.git("cherry-pick", "feat~1", check=False)
    feat.git("checkout", "--ours", "app.py")
    feat.edit("app.py", 10)
    feat.git("add", "-A")
    feat.git("cherry-pick", "--continue")
    assert sees(feat) == "A"


@pytest.mark.parametrize("options", [[], ["--no-commit"]])
def test_a_backport_brings_work_from_main(repo, options):
    repo.git("branch", "release")
    repo.commit("lib.py")
    store(repo, "Feature")
    repo.commit("app.py")
    store(repo, "Fix")
    repo.switch("release")
    repo.git("cherry-pick", *options, "main")
    if options:
        repo.save()
    assert sees(repo) == "Fix"


def test_an_abandoned_branch_stays_hidden(feat):
    feat.switch("main")
    feat.git("branch", "-D", "feat")
    feat.commit("app.py", 10)
    feat.commit("b.py")
    assert sees(feat) == ""
    feat.collect_garbage()
    assert sees(feat) == ""


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (("a.py", 1, "one thing"), ("a.py", 1, "another")),
        (("app.py", 5, "    return total(prices)"), ("app.py", 5, "        return total(prices)")),
        (("app.py", 5, "the very same words"), ("lib.py", 5, "the very same words")),
    ],
    ids=["subject", "indentation", "file"],
)
def test_a_change_that_only_looks_alike_is_not_the_same(repo, mine, theirs):
    repo.branch("feat")
    repo.edit(*mine)
    repo.save("fix tests")
    store(repo, "A")
    repo.switch("main")
    repo.edit(*theirs)
    repo.save("fix tests")
    assert sees(repo) == ""


def test_the_same_lines_in_another_place_are_not_the_same_change(repo):
    lines = (repo.path / "app.py").read_text().splitlines(keepends=True)
    for branch, place in (("feat", 5), ("other", 30)):
        repo.branch(branch, "main")
        (repo.path / "app.py").write_text(
            "".join([*lines[:place], "if user is None:\n    return None\n", *lines[place:]])
        )
        repo.save()
        store(repo, branch)
    assert sees(repo) == "other"


def test_empty_commits_do_not_match_each_other(repo):
    repo.branch("feat")
    repo.git("commit", "--allow-empty", "-m", "one")
    store(repo, "A")
    repo.switch("main")
    repo.git("commit", "--allow-empty", "-m", "two")
    assert sees(repo) == ""


def test_doing_again_what_main_once_reverted_has_not_landed(repo):
    repo.commit("app.py", 5, "a change that was tried before")
    repo.git("revert", "--no-edit", "HEAD")
    repo.branch("again")
    repo.commit("app.py", 5, "a change that was tried before")
    store(repo, "A")
    repo.switch("main")
    assert sees(repo) == ""


@pytest.mark.parametrize("target", ["main", "develop"])
@pytest.mark.parametrize("with_more", [False, True])
def test_a_squash_lands_on_a_branch_that_has_unpushed_work_of_its_own(repo, target, with_more):
    repo.publish()
    repo.git("switch", "-C", target)
    repo.commit("lib.py")
    store(repo, "Target")
    repo.branch("feat")
    repo.commit("a.py")
    repo.commit("b.py")
    store(repo, "A")
    repo.switch(target)
    repo.git("merge", "--squash", "feat")
    if with_more:
        repo.edit("lib.py", 30)
    repo.save()
    assert sees(repo) == "A Target"


def test_picking_a_commit_that_a_fixup_was_folded_into_leaves_the_others(feat):
    feat.edit("app.py", 10)
    feat.git("commit", "-a", "--fixup", "HEAD~1")
    store(feat, "Fixup")
    feat.git("rebase", "-i", "--autosquash", "main")
    assert sees(feat) == "A B Fixup"
    feat.switch("main")
    feat.git("cherry-pick", "feat~1")
    assert sees(feat) == "A Fixup"


def test_a_fixup_that_is_folded_through_conflicts_keeps_its_observation(repo):
    repo.branch("feat")
    for name in "AB":
        repo.commit("app.py", 5)
        store(repo, name)
    repo.switch("main")
    repo.commit("app.py", 5)
    fold = {"GIT_SEQUENCE_EDITOR": "sed -i.old 2s/^pick/fixup/"}
    repo.git("rebase", "-i", "main", "feat", check=False, **fold)
    for _ in "AB":
        repo.git("checkout", "--theirs", "app.py")
        repo.edit("app.py", 5)
        repo.git("add", "-A")
        repo.git("rebase", "--continue", check=False)
    assert (repo.git("branch", "--show-current"), sees(repo)) == ("feat", "A B")


def test_what_is_tried_and_reverted_after_a_squash_did_not_land_with_it(feat):
    feat.switch("main")
    feat.squash("feat")
    feat.switch("feat")
    later = {"GIT_AUTHOR_DATE": "2099-01-01T00:00Z", "GIT_COMMITTER_DATE": "2099-01-01T00:00Z"}
    feat.edit("c.py")
    feat.save(**later)
    store(feat, "Later")
    feat.git("revert", "--no-edit", "HEAD", **later)
    feat.switch("main")
    assert sees(feat) == "A B"


def test_a_commit_that_is_left_out_of_a_squash_did_not_land_for_being_named(feat):
    feat.switch("main")
    feat.git("merge", "--squash", "feat")
    feat.git("rm", "-f", "b.py")
    feat.git("commit", "--no-edit")
    assert sees(feat) == "A"


def test_a_reset_that_keeps_the_changes_keeps_their_observations(feat):
    feat.git("reset", "HEAD~1")
    assert sees(feat) == "A B"
    feat.commit("b.py", 2)
    assert sees(feat) == "A B"


def test_a_passing_failure_of_git_is_not_remembered(feat):
    feat.switch("main")
    feat.commit("app.py", 30)
    feat.squash("feat")
    tree = feat.git("rev-parse", "HEAD^{tree}")
    file = feat.path / ".git" / "objects" / tree[:2] / tree[2:]
    aside = file.rename(feat.path.parent / "aside")
    assert titles(feat) == []
    aside.rename(file)
    assert titles(feat) == ["A", "B"]


def test_a_branch_that_pulled_its_own_merge_of_main_lands(repo):
    repo.branch("feat")
    repo.commit("a.py")
    repo.branch("hosted", "main")
    repo.switch("main")
    repo.commit("lib.py")
    repo.switch("hosted")
    repo.git("merge", "feat")
    repo.git("merge", "--no-edit", "main")
    repo.switch("feat")
    repo.commit("b.py")
    repo.git("merge", "--no-edit", "hosted")
    store(repo, "A")
    repo.switch("main")
    repo.squash("feat")
    assert sees(repo) == "A"
