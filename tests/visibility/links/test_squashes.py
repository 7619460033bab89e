"""Commits that equal a part of a range."""

import pytest


@pytest.mark.parametrize(
    "meanwhile",
    [
        ["commit", "--allow-empty", "-m", "nothing"],
        ["commit", "-am", "edit"],
        ["mv", "app.py", "b.py"],
    ],
    ids=["blobs", "pairs", "lines"],
)
def test_a_squash_is_exact_whatever_main_did_to_the_file(feat, work, meanwhile):
    feat.switch("main")
    if "-am" in meanwhile:
        feat.edit("app.py", 5)
    feat.git(*meanwhile)
    feat.git("commit", "--allow-empty", "-m", "more")
    squash = feat.squash("feat")
    assert {link[1:] for link in work.links(feat).values()} == {(squash, "squash", None, None)}
    assert work.seen(feat) == "A B"


def test_a_squash_of_the_first_commits_leaves_the_rest(feat, work):
    feat.commit("c.py")
    work.mark(feat, "C")
    feat.switch("main")
    feat.squash("feat~1")
    assert work.seen(feat) == "A B"


def test_a_clean_pick_is_named_as_one(feat, work):
    feat.switch("main")
    feat.git("cherry-pick", "feat")
    assert work.seen(feat) == "B"
    assert work.reason(feat, "B") == ("cherry-pick", None, None)


def test_fingerprints_without_samples_still_find_a_squash(feat, work):
    work.survey(feat)
    of_0_2_0 = [type(each)(*each[:5]) for each in work.evidence.fingerprints]
    work.evidence = work.evidence._replace(fingerprints=of_0_2_0)
    feat.switch("main")
    feat.commit("app.py", 5)
    feat.squash("feat")
    assert work.seen(feat.clone("other", "--single-branch")) == "A B"


def test_a_second_survey_finds_nothing_new(feat, work):
    feat.switch("main")
    feat.squash("feat")
    assert work.survey(feat).size
    assert not work.survey(feat).size
