"""Landings that were edited on their way."""

import pytest

from tests.support.repos import LATER, OTHER


@pytest.fixture
def merging(feat):
    """On main, with the squash of feat ready to be edited and committed."""
    feat.switch("main")
    feat.git("merge", "--squash", "feat")
    return feat


def test_a_squash_with_a_review_edit_gives_its_share_and_witness(merging, work):
    merging.tweak("cart.py", "total", 3)
    merging.save_as_host()
    assert work.seen(merging) == "A B"
    assert work.reason(merging, "A") == ("squash", 96, "author")


@pytest.mark.parametrize(
    ("message", "author", "expected"),
    [
        ("Totals", {}, "author"),
        ("Totals\n\nCo-authored-by: {author}", OTHER, "author"),
        ("Add tax (#12)", OTHER, "subject"),
        ("Totals", OTHER, None),
    ],
)
def test_most_of_the_lines_need_a_witness(merging, work, message, author, expected):
    for path, function in ("cart.py", "total"), ("app.py", "tax"):
        merging.tweak(path, function, 1, 2, 3, 4)
    own = merging.git("log", "-1", "--format=%an <%ae>", "feat")
    merging.save_as_host(message.format(author=own), **author)
    assert [link.witness for link in work.links(merging).values()] == [expected] * 2 * bool(
        expected
    )


def test_nearly_all_of_the_lines_need_none(merging, work):
    merging.tweak("app.py", "tax", 1)
    merging.save_as_host(**OTHER)
    assert work.reason(merging, "B") == ("squash", 96, None)


@pytest.mark.parametrize(
    ("old", "new"), [("'", '"'), ("lookup(", "lookup(\n        "), ("    t", "        t")]
)
def test_a_formatter_changes_nothing(merging, work, old, new):
    for file in (merging.path / "cart.py", merging.path / "app.py"):
        file.write_text(file.read_text().replace(old, new))
    merging.save_as_host()
    assert work.seen(merging) == "A B"


def test_a_clone_that_never_had_the_commits_finds_the_landing(merging, work):
    work.survey(merging)
    merging.tweak("cart.py", "total", 3)
    merging.save_as_host()
    other = merging.clone("other", "--single-branch")
    assert not other.git("cat-file", "-t", work.commits["A"], check=False)
    assert work.seen(other) == "A B"


def test_ones_own_squash_through_a_conflict_lands(feat, work):
    feat.commit("lib.py", 5)
    work.mark(feat, "C")
    feat.define("cart.py", "discount")
    feat.save()
    feat.switch("main")
    feat.commit("lib.py", 5)
    feat.git("merge", "--squash", "feat", check=False)
    feat.git("checkout", "--ours", "lib.py")
    feat.save()
    assert work.seen(feat) == "A B"


@pytest.mark.parametrize("target", ["main", "develop"])
def test_an_upper_branch_lands_after_a_larger_lower_one(feat, work, target):
    feat.branch("upper")
    for name, function in ("C", "ship"), ("D", "bill"):
        feat.define("lib.py", function, 4)
        feat.save()
        work.mark(feat, name)
    feat.git("switch", "-C", target, "main")
    feat.squash("feat")
    feat.git("checkout", "upper", "lib.py")
    feat.tweak("lib.py", "ship", 1)
    feat.save_as_host(**LATER)
    assert work.seen(feat) == "A B C D"


def test_a_commit_whose_lines_the_branch_rewrote_lands_with_it(feat, work):
    feat.tweak("app.py", "tax", *range(1, 13))
    feat.save()
    feat.switch("main")
    feat.git("merge", "--squash", "feat")
    feat.tweak("cart.py", "total", 1)
    feat.save_as_host()
    assert work.seen(feat) == "A B"
