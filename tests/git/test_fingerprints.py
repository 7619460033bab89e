"""Fingerprints add up, whatever the files and however git aligns the diffs."""

import tempfile
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from branchmem.core.anchors import SUM_MODULUS
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

# Lines that look like parts of a diff, and names that git quotes.
lines = st.sampled_from(
    [b"a", b"b", b"", b"+", b"-- a", b"@@ x", b"diff --git a", b"\\ No", b"\r", b"\xff"]
)
contents = st.builds(
    lambda some, end: b"\n".join(some) + end,
    st.lists(lines, max_size=12),
    st.sampled_from([b"", b"\n"]),
)
trees = st.dictionaries(st.sampled_from(["a", "b c", ":é", 'q"\t']), contents, max_size=3)


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(trees, min_size=3, max_size=4))
@example([{"a": b"text\n"}, {"a": b""}, {}])
def test_the_sums_of_a_range_are_the_totals_of_its_commits(history):
    with tempfile.TemporaryDirectory() as scratch:
        repo, commits = Repo.init(scratch), []
        for tree in history:
            for file in repo.path.glob("[!.]*"):
                file.unlink()
            for name, content in tree.items():
                (repo.path / name).write_bytes(content)
            repo.git("add", "-A")
            repo.git("commit", "--allow-empty", "-m", "change")
            commits.append(repo.head)
        pairs = [(commit, parent) for parent, commit in pairwise(commits)]
        whole = (commits[-1], commits[0])
        changes = Diffs(Repository.locate(scratch)).changes(pairs)
        changes |= Diffs(Repository.locate(scratch), context=1).changes([whole])

    sums = zip(*(changes[pair].sums for pair in pairs), strict=True)
    assert tuple(sum(parts) % SUM_MODULUS for parts in sums) == changes[whole].sums
    assert bool(changes[whole].sums.blobs) == (history[0] != history[-1])
