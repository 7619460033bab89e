"""What the reflog says was amended, rebased, or reset and committed again."""

import pytest


def test_an_amend_holds_the_commit_whatever_it_changes(feat, work):
    feat.tweak("app.py", "tax", *range(1, 13))
    feat.git("commit", "-a", "--amend", "-m", "Other words")
    assert work.reason(feat, "B") == ("amend", None, None)


def test_a_rebase_pairs_each_commit_with_its_own_copy(feat, work):
    feat.switch("main")
    feat.commit("lib.py")
    feat.git("rebase", "main", "feat")
    became = {name: link[1:3] for name, link in work.links(feat).items()}
    assert became == {"A": (feat.git("rev-parse", "HEAD~1"), "rebase"), "B": (feat.head, "rebase")}


@pytest.mark.parametrize(("path", "function"), [("cart.py", "total"), ("app.py", "tax")])
def test_commits_that_are_reset_and_made_again_with_a_change_are_kept(feat, work, path, function):
    feat.git("reset", "--soft", "main")
    feat.tweak(path, function, 1, 2, 3)
    feat.save()
    assert {name: link.kind for name, link in work.links(feat).items()} == dict.fromkeys(
        "AB", "recommit"
    )


@pytest.mark.parametrize("size", [12, 60, 300])
def test_a_new_file_that_is_reset_and_wrapped_anew_is_kept(repo, work, size):
    repo.branch("feat")
    repo.define("cart.py", "total", size)
    repo.save()
    work.mark(repo, "A")
    repo.git("reset", "--soft", "main")
    file = repo.path / "cart.py"
    file.write_text(file.read_text().replace("lookup(", "lookup(\n        "))
    repo.save()
    assert work.seen(repo) == "A"


def test_a_commit_that_is_made_again_in_parts_needs_them_all(feat, work):
    feat.git("reset", "HEAD~1")
    feat.git("restore", "app.py")
    feat.define("app.py", "tax", 5)
    half = feat.save()
    feat.git("checkout", work.commits["B"], "app.py")
    feat.save()
    assert work.seen(feat) == "A B"
    feat.switch("--detach", half)
    assert work.seen(feat) == "A"


def test_a_commit_whose_change_is_left_out_after_a_reset_is_lost(feat, work):
    feat.git("reset", "main")
    feat.git("restore", "app.py")
    feat.save()
    assert work.seen(feat) == "A"
