"""Takes one writer's ref into the store. It is untrusted, and reaches only that writer's own."""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from operator import attrgetter
from typing import NoReturn

from sqlalchemy import Connection

from branchmem.capture import last_briefing
from branchmem.core.anchors import ANCESTOR, Anchor
from branchmem.core.drafts import prepare
from branchmem.core.errors import InputError
from branchmem.core.paths import is_inside
from branchmem.core.records import Filters
from branchmem.store import erase, evidence, forgotten, projects, read, sharing, write
from branchmem.store.database import Database
from branchmem.store.sharing import SharedFile, SharedFiles
from branchmem.sync.format import (
    EVIDENCE,
    MANIFEST,
    OBSERVATIONS,
    Evidence,
    Manifest,
    parse,
    parse_manifest,
)
from branchmem.sync.mirror import File, Mirror
from branchmem.transfer.batches import Batches
from branchmem.transfer.format import Extras, Incoming, parse_line, record

# Stands for the files of a writer whose observations came by way of an export.
_IMPORTED = "imported"
# What a person confirms of a rule.
_words = attrgetter("type", "title", "subtitle", "narrative", "facts")


def manifest_of(mirror: Mirror, files: Sequence[File]) -> Manifest:
    for _, content in mirror.read([file for file in files if file.path == MANIFEST]):
        return parse_manifest(content)
    raise InputError(f"it has no {MANIFEST}")


def receive(
    database: Database,
    project_id: int,
    remote: str,
    mirror: Mirror,
    writer: str,
    author: str | None,
    commit: str,
    files: Sequence[File],
) -> Counter[str]:
    """How many were received, changed and erased. After an InputError, none were."""
    current = {file.object_id: file for file in files}
    with database.writing() as connection:
        projects.lock(connection, project_id)
        shared = SharedFiles(connection, project_id, remote)
        if not shared.sources(writer):
            uids = sharing.uids_from(connection, project_id, writer)
            shared.add(writer, [SharedFile(_IMPORTED, OBSERVATIONS, dict.fromkeys(uids, -1))])
        known = shared.sources(writer).keys()
        gone = shared.load(writer, known - current.keys())
        reader = _Reader(connection, project_id, writer, author or f"writer {writer}", gone)
        new = [file for file in current.values() if file.object_id not in known]
        taken = [reader.take(file, content) for file, content in mirror.read(new)]
        counts = reader.finish()
        shared.add(writer, taken)

        missing = _uids(gone) - _uids(taken)
        if missing:  # they may be in files that an interrupted sync has taken
            missing -= _uids(shared.load(writer, known & current.keys()))
        owners = sharing.owners(connection, project_id, missing).values()
        withdrawn = {row.uid: row.id for row in owners if row.writer == writer}
        chosen = []
        if withdrawn:
            chosen = erase.choose(connection, project_id, withdrawn.values(), Filters(all=True))
            # Two people who imported the same file both send it, and the other's still stands.
            shared.outdate(withdrawn, but=writer)
    if chosen:
        erase.purge(database, chosen, record=False)
        last_briefing.erase_all()
    # Only now, so that an interrupted erasure is made again.
    with database.writing() as connection:
        shared = SharedFiles(connection, project_id, remote)
        shared.drop(writer, [file.object_id for file in gone])
        shared.add(writer, [SharedFile(commit)])
    return counts + Counter(erased=len(chosen))


class _Reader:
    """Stores what a writer's new files hold, in the caller's transaction."""

    def __init__(
        self,
        connection: Connection,
        project_id: int,
        writer: str,
        author: str,
        replaced: Sequence[SharedFile],
    ) -> None:
        self._connection, self._project_id = connection, project_id
        self._writer, self._author = writer, author
        self._checksums = {uid: sum_ for file in replaced for uid, sum_ in file.lines.items()}
        self._promoted = {uid for file in replaced for uid in file.promoted}
        self._batches = Batches(connection, _refuse)
        self._changed = 0
        self._evidence = Evidence()

    def take(self, file: File, content: bytes) -> SharedFile:
        taken = SharedFile(file.object_id, MANIFEST)
        try:
            if file.path.startswith(OBSERVATIONS):
                return self._take_lines(taken._replace(path=OBSERVATIONS), content)
            if file.path.startswith(EVIDENCE):
                found = record(parse(content), Evidence)
                self._evidence.links += found.links
                self._evidence.fingerprints += found.fingerprints
                commits = sorted({each.commit for each in found.fingerprints})
                return taken._replace(path=EVIDENCE, commits=commits)
        except InputError as error:
            raise InputError(f"{file.path:.60}: {error}") from None
        return taken

    def finish(self) -> Counter[str]:
        connection, project_id = self._connection, self._project_id
        self._batches.finish()
        links = [each.to_link() for each in self._evidence.links if each.kind != ANCESTOR]
        evidence.add_links(connection, project_id, links)
        if fingerprints := [each.to_fingerprint() for each in self._evidence.fingerprints]:
            own = {
                each[:2] for each in evidence.fingerprints_of(connection, project_id) if each.sums
            }
            new = [each for each in fingerprints if each[:2] not in own]
            evidence.add_fingerprints(connection, project_id, new)
        sharing.join_corrections(connection, project_id)
        projects.restamp(connection, project_id)
        return Counter(received=self._batches.added.total(), changed=self._changed)

    def _take_lines(self, file: SharedFile, content: bytes) -> SharedFile:
        items, checksums = {}, {}
        for number, line in enumerate(content.split(b"\n"), 1):
            if line.strip():
                item = self._item(number, line)
                uid = item.draft.uid or ""
                items[uid], checksums[uid] = item, zlib.crc32(line)

        owners = sharing.owners(self._connection, self._project_id, items)
        unwanted = forgotten.among(self._connection, items.keys() - owners.keys())
        changed = {}
        for uid, item in items.items():
            if uid not in owners:
                if uid not in unwanted:
                    self._batches.add(self._project_id, item)
            elif owners[uid].writer == self._writer and checksums[uid] != self._checksums.get(uid):
                changed[owners[uid].id] = item
        self._overwrite(changed)

        drafts = [item.draft for item in items.values()]
        commits = {draft.anchor.commit if draft.anchor else draft.commit_sha for draft in drafts}
        promoted = [uid for uid, item in items.items() if item.extras.promotion]
        return file._replace(
            lines=checksums, promoted=promoted, commits=sorted(filter(None, commits))
        )

    def _item(self, number: int, line: bytes) -> Incoming:
        """The observation on a line, less all that a writer has no say in."""
        try:
            fields = parse(line)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        draft, *_, extras = parse_line(number, fields)
        if not extras.uid or extras.uid != extras.uid.strip():
            raise InputError(f"line {number}: it has no uid")
        if any(each and each.origin for each in (extras.anchor, extras.promotion)):
            raise InputError(f"line {number}: its work was not committed")
        now = datetime.now(timezone.utc)
        draft = replace(
            draft,
            writer=self._writer,
            author=(draft.author or "").strip() or self._author,
            checkout=None,
            # One from the future would stay at the top of every list.
            created_at=min(draft.created_at or now, now),
            files_read=_in_checkout(draft.files_read),
            files_modified=_in_checkout(draft.files_modified),
        )
        kept = Extras(extras.uid, promotion=extras.promotion, corrects=extras.corrects)
        return Incoming(draft, line=number, extras=kept)

    def _overwrite(self, items: dict[int, Incoming]) -> None:
        connection, project_id = self._connection, self._project_id
        promotions: dict[Anchor | None, list[int]] = defaultdict(list)
        confirmed = read.by_ids(connection, sharing.confirmed(connection, items))
        words = {stored.observation.id: _words(stored.observation) for stored in confirmed}
        for id_, item in items.items():
            draft, extras = prepare(item.draft), item.extras
            [values] = write.columns_of(connection, project_id, [draft])
            if words.get(id_) != _words(draft):
                values["edited_at"] = None
            write.rewrite(connection, id_, draft, values | {"corrects": extras.corrects or None})
            # A promotion that the writer never made is this home's own, and stays.
            if extras.promotion or draft.uid in self._promoted:
                promotions[extras.promotion.to_anchor() if extras.promotion else None].append(id_)
        for promotion, ids in promotions.items():
            evidence.set_promotion(connection, project_id, ids, promotion)
        self._changed += len(items)


def _uids(files: Iterable[SharedFile]) -> set[str]:
    return {uid for file in files for uid in file.lines}


def _in_checkout(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if is_inside(path) and ".." not in path.split("/")]


def _refuse(item: Incoming, error: InputError) -> NoReturn:
    raise InputError(f"observation {item.draft.uid:.60}: {error}") from None
