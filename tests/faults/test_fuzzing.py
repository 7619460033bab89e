"""The parsers of git's output and of times, given what people can really put there."""

import os
import subprocess
from datetime import datetime, timezone
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from branchmem import InputError
from branchmem.core.records import parse_time
from branchmem.git.commits import read_commits
from branchmem.git.diffs import Diffs
from branchmem.git.objects import read_blobs, read_versions
from branchmem.git.reflog import Entry, read_reflogs
from branchmem.git.repository import Repository
from branchmem.git.reverts import newest_reverts
from branchmem.git.samples import dump_sample, load_sample
from branchmem.visibility.links.rewrites import _rewrites
from tests.support.damage import BREAKS, made_of
from tests.support.stories import sees, store

pytestmark = pytest.mark.slow

with_git = settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])

ID = "1234567" * 5 + "abcde"
REFLOG = made_of(
    *("commit", "commit (amend)", "checkout: moving from ", " to ", "reset:", "rebase", "pull"),
    *(" (start): ", " (finish): ", " (pick): ", " (abort): ", "returning to ", "refs/heads/"),
    *("Branch: renamed ", "branch: Created from ", "merge", ": Merge made by", "@{", "main", ID),
    *BREAKS,
)
MESSAGES = made_of(
    *("This reverts commit ", "Revert ", 'Revert "x (#1)"', "Reverts a/b#1", "commit ", ID, ID[:7]),
    *("(cherry picked from commit ", ")", "Squashed commit of the following:\n"),
    *(", reversing changes made to ", *BREAKS),
)
NAMES = made_of(":", "-", "*", " missing", "diff --git ", "100644 ", "é", *BREAKS)
CONTENTS = made_of("\ndiff --git a b", "\n@@ ", "\nindex 1..2", "\nBinary files ", "+", *BREAKS)
DATES = st.sampled_from(["0 +0000", "1800000000 -1200", "-1 +0000", f"{10**30} +0000", "x", ""])


def raw(text):
    return text.encode(errors="surrogateescape")


def plumb(repo, *arguments, data):
    done = subprocess.run(["git", *arguments], cwd=repo.path, input=data, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def commit(repo, tree, parent, message="m", date="1800000000 +0000", email="a@example.com"):
    """Any commit that another tool may have written, though git itself would refuse to."""
    person = f"Dev <{email}> {date}"
    text = f"tree {tree}\nparent {parent}\nauthor {person}\ncommitter {person}\n\n{message}"
    literally = ("hash-object", "-w", "-t", "commit", "--literally", "--stdin")
    return plumb(repo, *literally, data=raw(text))


@with_git
@given(st.lists(st.tuples(MESSAGES, DATES, made_of("@", "<", ">", "\r")), min_size=1, max_size=4))
def test_any_commit_is_read_with_its_parent(repo, commits):
    tree, chain = repo.git("rev-parse", "HEAD^{tree}"), [repo.head]
    for message, date, email in commits:
        email = email.replace("\n", "").replace("\0", "")
        chain.append(commit(repo, tree, chain[-1], message, date, email))
    repository = Repository.locate(repo.path)
    found = read_commits(repository, chain[-1:], chain[:1])
    assert {sha: each.parents for sha, each in found.items()} == {
        sha: (parent,) for parent, sha in pairwise(chain)
    }
    assert set(newest_reverts(repository, chain[-1], 10)) <= set(chain)


@with_git
@given(st.dictionaries(NAMES, CONTENTS, min_size=1, max_size=3))
@example({"a\nb/x": "1", "z": "2"})
@example({"a\r": "1", "b\r/x": "3", "z": "2"})
def test_a_file_of_any_name_and_content_is_not_taken_for_another(repo, files):
    files = {f"f{name}".replace("\0", "").rstrip("/"): raw(text) for name, text in files.items()}
    files = {name.replace("//", "/").replace("/", "/d"): text for name, text in files.items()}
    files = {f"{number}{name}": text for number, (name, text) in enumerate(files.items())}
    files["plain/file"] = b"plain\n"
    blobs = {n: plumb(repo, "hash-object", "-w", "--stdin", data=t) for n, t in files.items()}
    repo.git("read-tree", "HEAD")
    entries = b"".join(raw(f"100644 {blob}\t{name}\0") for name, blob in blobs.items())
    plumb(repo, "update-index", "-z", "--index-info", data=entries)
    head = repo.head
    sha, repository = commit(repo, repo.git("write-tree"), head), Repository.locate(repo.path)

    # As git's output gives them, and so as they are asked for later.
    known = {raw(name).decode(errors="replace"): name for name in files}
    change = Diffs(repository).changes([(sha, head)])[sha, head]
    assert {f.path: f.new_blob for f in change.files} == {k: blobs[n] for k, n in known.items()}
    assert change.sums and load_sample([*known], dump_sample(change)).keys() == known.keys()
    assert change.patches["plain/file"].added == [b"plain"]

    versions = read_versions(repository, [(sha, name) for name in known])
    contents = read_blobs(repository, [f"{sha}:{name}" for name in known])
    assert versions[sha, "plain/file"].hex() == blobs["plain/file"]
    assert contents[f"{sha}:plain/file"] == b"plain\n"
    for name in known.keys() & files.keys():
        assert (versions[sha, name].hex(), contents[f"{sha}:{name}"]) == (blobs[name], files[name])


@settings(with_git, max_examples=6)
@given(st.lists(REFLOG, min_size=4, max_size=8))
def test_no_reflog_message_breaks_a_read_or_shows_another_branch(sqlite_url, repo, messages):
    if not repo.git("branch", "--list", "feat"):
        store(repo, "A")
        repo.branch("feat")
        repo.commit("app.py")
        store(repo, "Unmerged")
        repo.switch("main")
    tips = repo.git("rev-parse", "main", "feat").split()
    repository = Repository.locate(repo.path)
    before = read_reflogs(repository, ["HEAD"])["HEAD"]
    moves = [tip for _ in messages for tip in reversed(tips)]
    for number, tip in enumerate(moves):
        message = os.fsdecode(raw(messages[number // 2].replace("\0", ""))) or "m"
        repo.git("update-ref", "-m", message, "HEAD", tip)
    log = read_reflogs(repository, ["HEAD"])["HEAD"]
    assert [entry.commit for entry in log[len(before) :]] == moves
    assert sees(repo) == "A"


@given(st.lists(st.tuples(st.sampled_from("abc"), st.just(0), REFLOG), max_size=8))
def test_any_reflog_gives_rewrites_between_its_own_commits(entries):
    log = [Entry.parse(*entry) for entry in entries]
    for entry, (_, _, message) in zip(log, entries, strict=True):
        assert all(name in message and " " not in name for name in (entry.source, entry.target))
    for rewrite in _rewrites(log):
        assert {rewrite.before, rewrite.after} <= {entry.commit for entry in log}


TIMES = made_of(
    *("2027-01-31", "0001-01-01", "9999-12-31", "T", " ", "23:59", ":60", "Z", "+14:00", "-"),
    *("9" * 5000, "999999", "30", "٣", "d", "y", "h"),
)


@settings(max_examples=500)
@given(TIMES | st.dates() | st.datetimes(timezones=st.none() | st.timezones()), st.booleans())
@example(datetime.min, False)
@example(datetime.fromisoformat("9999-12-31T23:59-12:00"), False)
def test_a_time_is_understood_or_refused(value, end_of_day):
    try:
        assert parse_time(value, end_of_day=end_of_day).tzinfo is timezone.utc
    except InputError as error:
        assert "write it like" in str(error) and len(str(error)) < 500


@given(st.datetimes(datetime(1971, 1, 1), datetime(3000, 1, 1), timezones=st.just(timezone.utc)))
@pytest.mark.parametrize("zone", ["Z", "z", "+00:00"])
def test_a_time_that_we_print_is_read_back(zone, value):
    assert parse_time(f" {value.isoformat().replace('+00:00', zone)}\n") == value
