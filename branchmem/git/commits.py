"""Reads commits: their parents, dates and authors, and the ids that git keeps in them."""

from __future__ import annotations

import os
import re
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from functools import lru_cache
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.drafts import storable
from branchmem.git import runner
from branchmem.git.repository import Repository

# Git's raw format indents each line of the message by four spaces.
_PICKED = re.compile(r"\n    \(cherry picked from commit ([0-9a-f]{40,64})\)")
_SQUASHED = re.compile(r"\n    commit ([0-9a-f]{40,64})\b")
_COAUTHOR = re.compile(r"\n    [Cc]o-[Aa]uthored-[Bb]y: (.{1,300})")
_CHANGE_ID = re.compile(r"\n(?:change-id |    Change-Id: )(\w{16,80})$", re.MULTILINE)
# What a host or a backport adds to a subject: "[3.9] Fix totals (#12)".
_SUBJECT = re.compile(r"\s*(?:\[[^]\n]*\] ?)*(.*)")
_NUMBER = re.compile(r" \(#\d+\)")
_BY_A_HOST = re.compile(r"\A.* \(#\d+\)$|^    See merge request ", re.MULTILINE)
_PART_OF_A_STASH = re.compile(r"    (?:index|untracked files) on .+: [0-9a-f]{4,} ")
_LONGEST_TIMESTAMP = 18  # digits
_EACH = "--no-walk=unsorted"


class Commit(NamedTuple):
    sha: str
    parents: tuple[str, ...]
    committed: int
    authored: int
    author: str  # as "Name <email>"
    subject_hash: int
    # The commits that git's own wording in the message says were picked or squashed into it.
    sources: tuple[str, ...] = ()
    coauthors: tuple[str, ...] = ()
    # Jujutsu's header, or Gerrit's trailer.
    change_id: str | None = None
    # Whether a code host or another person than the author made it.
    is_applied: bool = False

    @property
    def pair(self) -> tuple[str, str]:
        """The commit and its first parent, to diff for its own change. A root commit has none."""
        return self.sha, self.parents[0]

    @property
    def email(self) -> str:
        return self.author.partition("<")[2].partition(">")[0]

    @property
    def identity(self) -> tuple[int, str | None, int | None]:
        """What a rebase or a cherry-pick keeps of a commit."""
        return self.authored, self.author, self.subject_hash

    def is_by(self, names: Set[str]) -> bool:
        """True if its author or a co-author goes by one of `names`."""
        return any(not names.isdisjoint(names_of(one)) for one in (self.author, *self.coauthors))


Graph = Mapping[str, Commit]


def newest_first(commits: Iterable[Commit]) -> list[Commit]:
    """The order in which git diffs them fastest."""
    return sorted(commits, key=lambda commit: (-commit.committed, commit.sha))


@lru_cache(1024)
def names_of(author: str | None) -> frozenset[str]:
    """The name and the address in "Name <email>". A code host often changes one of the two."""
    name, _, email = (author or "").casefold().partition("<")
    return frozenset(filter(None, (name.strip(), email.partition(">")[0])))


def read_commits(
    repository: Repository, tips: Collection[str], without: Iterable[str] = (), *options: str
) -> dict[str, Commit]:
    """The history of `tips` less that of `without`, newest first. Missing ids are passed over."""
    return {commit.sha: commit for commit, _ in _read(repository, tips, [*without], *options)}


def read_each(repository: Repository, shas: Collection[str]) -> dict[str, Commit]:
    """The commits among `shas` that this clone has."""
    return read_commits(repository, shas, (), _EACH)


def present(repository: Repository, shas: Collection[str]) -> set[str]:
    """The ids among `shas` of the commits that this clone has."""
    return set(list_commits(repository, shas, (), "--no-walk"))


def list_commits(
    repository: Repository, tips: Collection[str], without: Iterable[str] = (), *options: str
) -> list[str]:
    """The lines that `git rev-list` prints for the history of `tips`, less that of `without`."""
    if not tips:
        return []
    revisions = [*tips, *(f"^{sha}" for sha in without)]
    asking = ("rev-list", "--ignore-missing", *options, "--stdin")
    return repository.git(*asking, stdin=revisions).splitlines()


def _read(
    repository: Repository, tips: Collection[str], without: Collection[str], *options: str
) -> Iterator[tuple[Commit, str]]:
    """Each commit with its message. Years of messages are read in parts."""
    unread: list[str] | None = None
    revisions, how = [*tips, *(f"^{sha}" for sha in without)] if tips else [], options
    while revisions:
        asking = ("rev-list", "--ignore-missing", "--header", "--parents", *how, "--stdin")
        result = runner.attempt(
            repository.folder, *asking, stdin=revisions, most_bytes=limits.READ_AT_ONCE
        )
        if result.returncode not in (0, runner.CUT_SHORT):
            raise runner.refusal(repository.folder, result)
        *whole, cut = runner.decode(result.stdout).split("\0")
        # Of a message that is over the limit by itself, the start will do.
        records = whole or [cut] * bool(cut)
        yield from map(_parse, records)
        if unread is None:
            unread = list_commits(repository, tips, without, *options) if result.returncode else []
        del unread[: len(records)]
        revisions, how = unread[: limits.COMMITS_AT_ONCE] if records else [], (_EACH,)


def _parse(record: str) -> tuple[Commit, str]:
    header, _, message = record.partition("\n\n")
    sha, *parents = header.partition("\n")[0].split()
    author, authored = _signature(header, "\nauthor ")
    committer, committed = _signature(header, "\ncommitter ")
    sources = _PICKED.findall(record)
    if "Squashed commit of the following:" in message:
        sources += _SQUASHED.findall(record)
    subject = _SUBJECT.match(message)
    change_id = _CHANGE_ID.search(record) if "ange-id " in header or "-Id: " in message else None
    commit = Commit(
        sha,
        tuple(parents),
        committed,
        authored,
        sys.intern(storable(author[:300])),
        zlib.crc32(_NUMBER.sub("", subject[1] if subject else "").encode()),
        tuple(sources),
        tuple(_COAUTHOR.findall(record)),
        change_id[1] if change_id else None,
        names_of(author).isdisjoint(names_of(committer)) or bool(_BY_A_HOST.search(message)),
    )
    return commit, message


def _signature(header: str, field: str) -> tuple[str, int]:
    """The person and the time in a line such as "author Name <email> 1700000000 +0100"."""
    person, end, date = header.partition(field)[2].partition("\n")[0].rpartition(">")
    return person + end, timestamp(date.lstrip().partition(" ")[0])


def timestamp(text: str) -> int:
    """Git takes any date, or none. One that a database could not hold counts as 0."""
    return int(text) if text.isdecimal() and len(text) <= _LONGEST_TIMESTAMP else 0


def loose_commits(repository: Repository, written_since: float) -> list[str]:
    """The commits, stashes aside, that were written since then and that no gc has packed yet.

    Removing a worktree and its branch deletes both reflogs, and these are all that is left.
    """
    written = []
    for folder in (repository.common_dir / "objects").glob("[0-9a-f][0-9a-f]"):
        try:
            if folder.stat().st_mtime >= written_since:
                written += [
                    folder.name + entry.name
                    for entry in os.scandir(folder)
                    if entry.name.isalnum() and entry.stat().st_mtime >= written_since
                ]
        except OSError:
            continue  # a gc is at work
    if not written:
        return []
    kinds = runner.attempt(repository.folder, "cat-file", "--batch-check", stdin=written).stdout
    shas = re.findall(r"^(\w+) commit ", runner.decode(kinds), re.MULTILINE)
    found = list(_read(repository, shas, (), _EACH))
    stashed = {commit.sha for commit, message in found if _PART_OF_A_STASH.match(message)}
    return [c.sha for c, _ in found if c.sha not in stashed and stashed.isdisjoint(c.parents)]
