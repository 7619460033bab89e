"""Chooses what leaves this home, and writes it as the files of its ref."""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from branchmem.core import settings
from branchmem.core.anchors import ANCESTOR, Anchor, Fingerprint, Link, State
from branchmem.core.digests import digest
from branchmem.core.drafts import prepare
from branchmem.core.errors import InputError
from branchmem.core.parts import RULE
from branchmem.core.paths import is_inside
from branchmem.core.records import COMMIT_ID, Draft, Observation
from branchmem.core.redaction import redact
from branchmem.core.text import folder_replacer
from branchmem.git.ancestry import closure
from branchmem.git.commits import list_commits, present
from branchmem.git.refs import read_refs
from branchmem.git.repository import Repository
from branchmem.store import evidence, projects, read, sharing
from branchmem.store.dialect import is_sqlite
from branchmem.store.sharing import SharedFile, SharedFiles
from branchmem.sync.format import (
    EVIDENCE,
    LARGEST_FILE,
    MANIFEST,
    OBSERVATIONS,
    Evidence,
    Manifest,
)
from branchmem.transfer.format import (
    KEY,
    AnchorRecord,
    Extras,
    FingerprintRecord,
    LinkRecord,
    encode,
)
from branchmem.visibility.rule import follow_links

# Observations with neighbouring ids share a file, so that new ones change only the last.
_IDS_IN_A_FILE = 256
_RECORDS_IN_A_FILE = 2_000


class Chosen(NamedTuple):
    """An observation that goes, with all of its line that can change."""

    id: int
    uid: str
    changed_at: object
    lines_written: int | None
    # The commit of its anchor, or None to show everywhere.
    commit: str | None
    # False for a rule or a promoted observation whose own work stays at home.
    is_pushed: bool
    promotion: Anchor | None
    corrects: Sequence[str]


# A file to be, without its object id, and its content.
Written = tuple[SharedFile, bytes]


class Outgoing:
    """What a project sends: its observations whose work was pushed, and their evidence."""

    def __init__(
        self,
        connection: Connection,
        project_id: int,
        shared: SharedFiles,
        repository: Repository,
        tips: Collection[str],
        writer: str,
        author: str | None,
    ) -> None:
        """`tips` are those of the branches that count as pushed."""
        self._connection, self._project_id, self._repository = connection, project_id, repository
        anchors = {anchor.id: anchor for anchor in evidence.of_project(connection, project_id)}
        links = evidence.links_of(connection, project_id)
        fingerprints = evidence.fingerprints_of(connection, project_id)

        # A commit stays pushed when its branch is deleted, or is not in this clone.
        pushed, told = shared.commits(EVIDENCE), shared.commits(OBSERVATIONS)
        commits = {a.commit for a in anchors.values() if COMMIT_ID.fullmatch(a.commit or "")}
        commits.update(*(link[:2] for link in links), (each.commit for each in fingerprints))
        pushed |= _reached(repository, {*filter(None, commits)} - pushed, tips)
        landed = {*pushed, *told, *follow_links(links, pushed | told)}
        going = {
            id_: anchor._replace(id=0)
            for id_, anchor in anchors.items()
            if anchor.state is State.EVERYWHERE
            or (anchor.state is State.COMMITTED and anchor.commit in landed)
        }

        rows = sharing.own_rows(connection, project_id, writer)
        if not is_sqlite(connection):  # in a team's database, each person speaks for their own
            sent = {uid for f in shared.load(writer, shared.sources(writer)) for uid in f.lines}
            rows = [row for row in rows if row.author == author or row.uid in sent]
        chains = sharing.chains(connection, project_id)
        self.chosen: list[Chosen] = []
        self.types: Counter[str] = Counter()
        staying: Counter[int] = Counter()  # by anchor
        for id_, *columns, anchor_id, promotion_id, type_, _ in rows:
            is_pushed, promotion = not anchor_id or anchor_id in going, going.get(promotion_id)
            if is_pushed or promotion or type_ == RULE:
                anchor = going.get(anchor_id) if is_pushed else promotion
                fields = (anchor and anchor.commit, is_pushed, promotion, chains.get(id_, ()))
                self.chosen.append(Chosen._make((id_, *columns, *fields)))
                self.types[type_] += 1
            else:
                staying[anchor_id] += 1
        unpushed = _awaiting_a_push(repository, [anchors[id_] for id_ in staying], links)
        self.kept = sum(staying[anchor.id] for anchor in unpushed)

        starts = {each.commit for each in self.chosen}
        starts.update(each.promotion.commit for each in self.chosen if each.promotion)
        self._evidence = _evidence_for(
            {*filter(None, starts)},
            [link for link in links if link.new in landed and link.kind != ANCESTOR],
            [each for each in fingerprints if each.commit in pushed],
        )

    def newest(self, most: int) -> list[Observation]:
        ids = [each.id for each in self.chosen[-most:]]
        return [stored.observation for stored in read.by_ids(self._connection, ids)]

    def groups(self, manifest: Manifest) -> dict[str, Callable[[], Iterable[Written]]]:
        """A function that writes each group of files, by a digest of what it writes them from."""
        lines, records = defaultdict(list), defaultdict(list)
        for each in self.chosen:
            lines[f"{OBSERVATIONS}{each.id // _IDS_IN_A_FILE:06}"].append(each)
        for record in self._evidence:
            records[f"{EVIDENCE}{record[0][0]}"].append(record)
        # A later release may mask more, so it writes everything anew.
        release, scrub = version("branchmem"), folder_replacer(self._folders())
        content = f"{encode(manifest)}\n".encode()
        return {
            digest(content): lambda: [(SharedFile("", MANIFEST), content)],
            **{digest(release, v): partial(self._lines, scrub, k, v) for k, v in lines.items()},
            **{digest(release, v): partial(_evidence_files, k, v) for k, v in records.items()},
        }

    def _lines(
        self, scrub: Callable[[str], str], start: str, chosen: Sequence[Chosen]
    ) -> Iterator[Written]:
        by_id = {each.id: each for each in chosen}
        parts: list[dict[int, bytes]] = [{}]
        size = 0
        for stored in read.by_ids(self._connection, by_id):
            each = by_id[stored.observation.id]
            with suppress(InputError):  # nothing is left of it, now that more is masked
                line = _line(stored.observation, each, scrub)
                if size > LARGEST_FILE // 4:
                    parts, size = [*parts, {}], 0
                parts[-1][each.id] = line
                size += len(line)
        for number, lines in enumerate(filter(None, parts)):
            its = [by_id[id_] for id_ in lines]
            file = SharedFile(
                "",
                f"{start}-{number}.jsonl",
                lines={each.uid: zlib.crc32(lines[each.id]) for each in its},
                promoted=[each.uid for each in its if each.promotion],
                commits=sorted({each.commit for each in its if each.commit}),
            )
            yield file, b"\n".join([*lines.values(), b""])

    def _folders(self) -> dict[str, str]:
        """The folders that would tell of this machine, and what is written in their place."""
        clones = projects.clones_by_project(self._connection).get(self._project_id, ())
        tops = [*(Path(c.path) for c in clones), *(w.top for w in self._repository.worktrees())]
        folders = {top.parent: ".." for top in tops} | dict.fromkeys(tops, ".")
        folders[Path(settings.home())] = "$BRANCHMEM_HOME"
        # A folder such as /app tells nothing, and the same text may well be a route.
        telling = {str(path): name for path, name in folders.items() if path.parts[2:]}
        return telling | {str(Path.home()): "~"}


def _reached(repository: Repository, commits: set[str], tips: Collection[str]) -> set[str]:
    """The commits among `commits` that are in the history of `tips`."""
    here = present(repository, commits)
    return here.difference(list_commits(repository, here, tips))


def _awaiting_a_push(
    repository: Repository, anchors: Sequence[Anchor], links: Sequence[Link]
) -> list[Anchor]:
    """The anchors whose work is pending, or is on a branch or in a worktree of this clone."""
    local: set[str] = set()
    if commits := {a.commit or "" for a in anchors if a.state is State.COMMITTED}:
        commits.update(link.new for link in links)
        tips = [*read_refs(repository).tips(), *(w.head_ref for w in repository.worktrees())]
        local = _reached(repository, set(filter(COMMIT_ID.fullmatch, commits)), tips)
        local.update(follow_links(links, local))
    return [
        anchor
        for anchor in anchors
        if anchor.state is State.PENDING
        or (anchor.state is State.COMMITTED and anchor.commit in local)
    ]


def _evidence_for(
    commits: set[str], links: Iterable[Link], fingerprints: Iterable[Fingerprint]
) -> list[Link | Fingerprint]:
    """What became of `commits`, and the fingerprints that tell a squash of their branches."""
    records: dict[str, list[Link | Fingerprint]] = defaultdict(list)
    neighbours: dict[str, list[str]] = defaultdict(list)
    for link in links:
        records[link.old].append(link)
        neighbours[link.old].append(link.new)
    for each in sorted(fingerprints, key=lambda each: each[:2]):
        records[each.commit].append(each)
        if each.sums:
            neighbours[each.commit].append(each.parent)
            neighbours[each.parent].append(each.commit)
    reached = closure(commits, lambda commit: neighbours.get(commit, ()))
    return [record for commit in sorted(reached) for record in records.get(commit, ())]


def _evidence_files(start: str, records: Sequence[Link | Fingerprint]) -> Iterator[Written]:
    for number, first in enumerate(range(0, len(records), _RECORDS_IN_A_FILE)):
        part = records[first : first + _RECORDS_IN_A_FILE]
        found = Evidence(
            [LinkRecord(*each) for each in part if isinstance(each, Link)],
            [FingerprintRecord.of(each) for each in part if isinstance(each, Fingerprint)],
        )
        commits = sorted({each.commit for each in found.fingerprints})
        file = SharedFile("", f"{start}-{number}.json", commits=commits)
        yield file, f"{encode(found)}\n".encode()


def _line(observation: Observation, chosen: Chosen, scrub: Callable[[str], str]) -> bytes:
    """An exported line, masked again and without what is local to this machine."""
    o = observation
    draft = prepare(
        Draft(
            title=o.title and scrub(o.title),
            subtitle=o.subtitle and scrub(o.subtitle),
            narrative=o.narrative and scrub(o.narrative),
            facts=list(map(scrub, o.facts)),
            concepts=list(map(scrub, o.concepts)),
            files_read=list(filter(is_inside, o.files_read)),
            files_modified=list(filter(is_inside, o.files_modified)),
            session=o.session and redact(scrub(o.session)),
            type=o.type,
            agent=o.agent,
            author=o.author,
            created_at=o.created_at,
        )
    )
    if chosen.is_pushed:
        draft = replace(draft, branch=o.branch, commit_sha=o.commit_sha if chosen.commit else None)
    is_elsewhere = chosen.commit != draft.commit_sha
    extras = Extras(
        uid=chosen.uid,
        anchor=AnchorRecord(State.COMMITTED, chosen.commit) if is_elsewhere else None,
        promotion=AnchorRecord.of(chosen.promotion),
        lines_written=chosen.lines_written,
        corrects=tuple(chosen.corrects),
    )
    fields = {name: value for name, value in vars(draft).items() if value}
    return encode({**fields, KEY: extras}).encode()
