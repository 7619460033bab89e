"""Work that only looks as if it had landed. A leak is worse than a loss."""

import pytest

from tests.support.repos import LATER, OTHER

LICENCE = [f"# Clause {word} of the licence applies to this file." for word in "abcdefghijkl"]
IMPORTS = [f"import {name}" for name in ("os", "re", "sys", "json", "time", "typing", "pathlib")]


@pytest.fixture
def feat(repo):
    repo.branch("feat")
    return repo


@pytest.mark.parametrize("land", ["save", "save_as_host"])
def test_a_rival_fix_of_the_same_lines_is_other_work(feat, work, land):
    for line in range(5, 11):
        feat.edit("app.py", line)
    feat.save("Fix the totals")
    work.mark(feat, "Mine")
    feat.switch("main")
    for line in range(5, 11):
        feat.edit("app.py", line)
    getattr(feat, land)("Fix the totals")
    assert work.seen(feat) == ""


def test_a_second_attempt_by_the_same_author_is_other_work(feat, work):
    feat.define("cart.py", "total")
    feat.save("Add totals")
    work.mark(feat, "First")
    feat.switch("main")
    feat.define("cart.py", "total")
    feat.tweak("cart.py", "total", 1, 2, 3)
    feat.save("Add totals", **LATER)
    assert work.seen(feat) == ""


@pytest.mark.parametrize("is_edited", [False, True])
def test_of_two_attempts_only_the_one_that_was_merged_lands(repo, work, is_edited):
    for name, lines in {"lost": (1, 2, 3), "won": ()}.items():
        repo.branch(name, "main")
        repo.define("cart.py", "total")
        repo.tweak("cart.py", "total", *lines)
        repo.save()
        work.mark(repo, name)
    repo.switch("main")
    repo.git("merge", "--squash", "won")
    repo.tweak("cart.py", "total", *[9] * is_edited)
    repo.save_as_host()
    assert work.seen(repo) == "won"


@pytest.mark.parametrize("path", ["cart.py", "other.py"])
@pytest.mark.parametrize("shared", [LICENCE, IMPORTS], ids=["licence", "imports"])
def test_shared_boilerplate_is_no_likeness(feat, work, shared, path):
    feat.append("cart.py", *shared)
    feat.define("cart.py", "total", 2)
    feat.save()
    work.mark(feat, "Mine")
    feat.switch("main")
    feat.append(path, *shared)
    feat.define(path, "discount", 2)
    feat.save_as_host()
    assert work.seen(feat) == ""


def test_the_same_version_bump_is_no_likeness(repo, work):
    def release(version):
        for name in ("setup.cfg", "package.json", "Chart.yaml", "VERSION", "docs.conf"):
            repo.edit(name, 3, f"version = {version}")

    release("1.4.0")
    repo.save()
    repo.branch("feat")
    release("1.5.0")
    repo.commit("app.py", 5)
    work.mark(repo, "Mine")
    repo.switch("main")
    release("1.5.0")
    repo.edit("app.py", 30)
    repo.save_as_host()
    assert work.seen(repo) == ""


@pytest.mark.parametrize("path", ["cart.py", "other.py"])
@pytest.mark.parametrize(("picked", "left"), [(2, 30), (30, 2)], ids=["small", "large"])
@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_one_commit_that_is_picked_and_edited_leaves_the_others(
    repo, work, order, picked, left, path
):
    repo.commit("cart.py")
    repo.branch("feat")
    for name, file, size in [("Picked", "cart.py", picked), ("Left", path, left)][::order]:
        repo.define(file, name, size)
        repo.save(name)
        work.mark(repo, name)
    repo.switch("main")
    repo.define("cart.py", "Picked", picked)
    repo.edit("cart.py", 20)
    repo.save_as_host("Picked")
    assert "Left" not in work.seen(repo)


@pytest.mark.parametrize("how", [[], ["--amend"]], ids=["commit", "amend"])
def test_work_that_is_added_after_an_edited_squash_did_not_land(feat, work, how):
    feat.define("cart.py", "total", 30)
    feat.save("Add totals\n\nChange-Id: I8473b95934b5732ac55d26311a706c9c2bde9940")
    work.mark(feat, "Landed")
    feat.switch("main")
    feat.git("merge", "--squash", "feat")
    feat.tweak("cart.py", "total", 1)
    feat.save_as_host("Add totals\n\nChange-Id: I8473b95934b5732ac55d26311a706c9c2bde9940")
    feat.switch("feat")
    feat.define("cart.py", "tax", 2)
    feat.git("commit", "-a", *how, *(["--no-edit"] if how else ["-m", "Add tax"]), **LATER)
    work.mark(feat, "Later")
    feat.switch("main")
    assert work.seen(feat) == "Landed"


def test_work_that_was_never_pushed_did_not_land_with_the_rest(feat, work):
    feat.define("cart.py", "total", 30)
    feat.save()
    work.mark(feat, "Pushed")
    feat.define("cart.py", "tax", 2)
    feat.save()
    work.mark(feat, "Unpushed")
    feat.switch("main")
    feat.git("merge", "--squash", "feat~1")
    feat.tweak("cart.py", "total", 1)
    feat.save_as_host()
    assert work.seen(feat) == "Pushed"


def test_half_of_a_branch_from_someone_else_is_no_landing(feat, work):
    feat.define("cart.py", "total", 12)
    feat.define("cart.py", "tax", 8)
    feat.save()
    work.mark(feat, "Mine")
    feat.switch("main")
    feat.define("cart.py", "total", 12)
    feat.save_as_host(**OTHER)
    assert work.seen(feat) == ""


def test_a_revert_of_the_work_is_no_landing(repo, work):
    repo.git("branch", "release")
    repo.define("cart.py", "total")
    repo.save()
    repo.branch("feat")
    repo.git("revert", "--no-edit", "HEAD")
    work.mark(repo, "Removal")
    repo.switch("release")
    repo.define("cart.py", "total")
    repo.save_as_host()
    assert work.seen(repo) == ""


def test_a_commit_that_is_typed_in_the_same_second_is_no_copy(repo, work):
    for name in ("mine", "theirs"):
        repo.branch(name, "main")
        repo.edit("new.py")
        repo.save("Fix the tests", **LATER)
        work.mark(repo, name)
    assert work.seen(repo) == "theirs"


def test_a_second_attempt_after_a_hard_reset_is_other_work(feat, work):
    feat.commit("new.py")
    work.mark(feat, "First")
    feat.git("reset", "--hard", "HEAD~1")
    feat.commit("new.py")
    assert work.seen(feat) == ""


@pytest.mark.parametrize("line", [1, 10, 20, 30, 40])
def test_words_make_up_for_no_line_that_a_second_attempt_lacks(feat, work, line):
    feat.define("cart.py", "total", 40)
    feat.save()
    work.mark(feat, "First")
    feat.git("reset", "--hard", "HEAD~1")
    feat.define("cart.py", "total", 40)
    feat.edit("cart.py", line + 1, f"    total_{line} = refund(order, 'total', {line})")
    feat.save()
    assert work.seen(feat) == ""


def test_the_same_new_file_in_another_folder_is_other_work(feat, work):
    feat.define("orders/main.py", "serve")
    feat.save()
    work.mark(feat, "Orders")
    feat.switch("main")
    feat.define("billing/main.py", "serve")
    feat.save_as_host()
    assert work.seen(feat) == ""


def test_a_later_commit_with_the_same_subject_is_no_backport(repo, work):
    repo.git("branch", "release")
    repo.define("app.py", "total")
    repo.save("Update the app")
    work.mark(repo, "Mine")
    repo.switch("release")
    repo.define("app.py", "discount")
    repo.save_as_host("Update the app", **LATER)
    assert work.seen(repo) == ""


def test_a_small_fix_that_someone_else_made_among_others_is_their_work(feat, work):
    feat.commit("app.py", 5, "a corrected word")
    work.mark(feat, "Mine")
    feat.switch("main")
    feat.edit("app.py", 5, "a corrected word")
    feat.edit("lib.py", 5)
    feat.save(**OTHER)
    assert work.seen(feat) == ""
