"""Each of git's wordings is read as its kind, and nothing else of it is kept."""

import pytest

from branchmem.git.reflog import Entry, Kind

URL = "https://ci:token@example.com/shop.git"


@pytest.mark.parametrize(
    ("message", "kind", "names"),
    [
        ("commit (initial): Begin", Kind.FIRST_COMMIT, ""),
        ("commit: rebase (start): a subject", Kind.COMMIT, ""),
        ("cherry-pick: Totals", Kind.COMMIT, ""),
        ("cherry-pick: fast-forward", Kind.OTHER, ""),
        ("am --abort", Kind.OTHER, ""),
        ("commit (amend): Totals", Kind.AMEND, ""),
        ("commit (cherry-pick): Totals", Kind.RESOLVED_PICK, ""),
        ("commit (merge): Merge branch 'feat' into main", Kind.MERGE, "feat"),
        ("merge feat: Merge made by the 'ort' strategy.", Kind.MERGE, "feat"),
        (f"pull {URL} main: Merge made by the 'ort' strategy.", Kind.MERGE, ""),
        ("merge feat: Fast-forward", Kind.FAST_FORWARD, "feat"),
        (f"pull -q {URL} main: Fast-forward", Kind.FAST_FORWARD, ""),
        (f"pull --rebase {URL} (start): checkout 1a2b", Kind.REBASE_START, ""),
        ("rebase (fixup): Totals (start): x", Kind.REBASE_PICK, ""),
        ("rebase (reword): Totals", Kind.REBASE_EDIT, ""),
        ("rebase (reset): 'onto'", Kind.REBASE_MOVE, ""),
        ("rebase (finish): returning to refs/heads/a/b", Kind.REBASE_FINISH, "a/b"),
        ("rebase (finish): refs/heads/feat onto 1a2b", Kind.REBASED, "1a2b"),
        ("rebase (abort): updating HEAD", Kind.REBASE_ABORT, ""),
        ("checkout: moving from main to feat", Kind.CHECKOUT, "main feat"),
        ("branch: Created from refs/remotes/origin/feat", Kind.CREATED, "origin/feat"),
        ("Branch: renamed refs/heads/a to refs/heads/b", Kind.RENAMED, "a b"),
        (f"clone: from {URL}", Kind.CLONED, ""),
        (f"fetch {URL} pull/7/head:review: storing ref", Kind.FETCHED_REQUEST, ""),
        (f"fetch {URL} main:fresh: storing head", Kind.FETCHED, ""),
        ("", Kind.OTHER, ""),
    ],
)
def test_a_message_gives_its_kind_and_names(message, kind, names):
    entry = Entry.parse("1a2b", 1, message)
    assert (entry.kind, f"{entry.source} {entry.target}".strip()) == (kind, names)
