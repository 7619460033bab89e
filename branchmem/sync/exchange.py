"""One exchange with a remote: fetch, take in what others wrote, and push what is new here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from branchmem.checkout import Checkout
from branchmem.core.digests import digest
from branchmem.core.errors import InputError
from branchmem.core.text import one_line
from branchmem.git.origins import address_of
from branchmem.store import projects, sharing
from branchmem.store.projects import ProjectRef
from branchmem.store.sharing import SharedFile, SharedFiles
from branchmem.sync.format import REFS, THIS, VERSION, Manifest, NewerFormatError
from branchmem.sync.mirror import Mirror, OtherHashError, RemoteError, remove
from branchmem.sync.remote import Remote, has_the_code, tracked_tips, tracks_all_branches
from branchmem.sync.state import State

if TYPE_CHECKING:
    from branchmem.sync.send import Outgoing

_LONGEST_NAME = 100  # of a writer


class Exchange:
    """Sending and receiving are imported on use: most exchanges find nothing new."""

    def __init__(
        self,
        checkout: Checkout,
        project: ProjectRef,
        state: State,
        remotes: dict[str, Remote],
        remote: Remote,
        *,
        prompts: bool,
    ) -> None:
        repository = checkout.repository
        assert repository is not None
        self._checkout, self._repository, self._project = checkout, repository, project
        self._state, self._remotes, self._remote = state, remotes, remote
        self._prompts = prompts
        self._has_code = has_the_code(repository, remote)
        self._code = remote if self._has_code else remotes.get("origin")
        self._counts: Counter[str] = Counter()

    def run(self, *, sends: bool) -> Counter[str]:
        """What was received, changed, erased, sent and withdrawn. The state is told the rest."""
        if (busy := self._state.folder / "busy").exists():
            # Git was killed or has failed, and may have left locks or half an object.
            for folder in self._state.folder.glob("*.git"):
                remove(folder)
        busy.touch()
        try:
            self._run(sends)
        except OtherHashError:
            self._run(sends)
        except RemoteError:
            busy.unlink()
            raise
        busy.unlink()
        return self._counts

    def _run(self, sends: bool) -> None:
        state, mirror = self._state, self._mirror
        tips, broken = mirror.fetch(self._remote)
        terms = (self._remote.key, broken, self._untracked_tips if sends else None)
        if (here := self._here()) and state.mark == digest(here, terms, sorted(tips.items())):
            return

        state.mark = None
        problems = [
            f"{REFS}{name} was skipped: the remote cannot deliver it; delete it there"
            for name in broken
        ]
        problems += self._receive(tips)
        is_whole = True
        if self._repository.is_shallow:
            try:
                self._link_ancestors()
            except RemoteError as error:
                problems.append(f"older work stays hidden in this shallow clone: {error}")
                is_whole = False
        state.problems = tuple(one_line(problem, 600) for problem in problems)
        # Before the store is read for sending, so that a write in between is not overlooked.
        here = self._here()
        try:
            # What the remote cannot deliver might be all that is left of a lost store.
            if sends and state.writer not in broken:
                tips |= self._send(tips.get(state.writer))
        finally:
            gone = ("changed", "erased", "withdrawn", "rewritten")
            mirror.collect_garbage(at_once=any(self._counts[kind] for kind in gone))
        state.mark = digest(here, terms, sorted(tips.items())) if here and is_whole else None
        del self._counts["rewritten"]

    @contextmanager
    def outgoing(self) -> Iterator[tuple[Outgoing, SharedFiles]]:
        from branchmem.sync.send import Outgoing

        repository, project_id = self._repository, self._project.id
        self._checkout.view(patient=True)
        # Work that was pushed to a private fork is not for its public upstream to hear of.
        tips = tracked_tips(repository, self._remote.name if self._has_code else None)
        tips += self._untracked_tips
        with self._checkout.database.reading() as connection:
            shared = SharedFiles(connection, project_id, self._remote.key)
            who = (self._state.writer, self._checkout.author)
            yield Outgoing(connection, project_id, shared, repository, tips, *who), shared

    @property
    def _mirror(self) -> Mirror:
        return Mirror(self._state.folder / "refs.git", self._repository, prompts=self._prompts)

    @cached_property
    def _untracked_tips(self) -> list[str]:
        if self._code is None or tracks_all_branches(self._repository, self._code):
            return []
        try:
            return self._mirror.branch_tips(self._code)
        except RemoteError:
            return []  # what this clone has not seen pushed then stays at home

    @cached_property
    def _manifest(self) -> Manifest:
        with self._checkout.database.reading() as connection:
            clones = projects.clones_by_project(connection).get(self._project.id, [])
        # The last two parts of an address are the same under any host alias or mount point.
        hosts = {
            name: digest(address_of(remote.url).split("/")[-2:])
            for name, remote in self._remotes.items()
            if self._has_code or name != self._remote.name
        }
        return Manifest(
            VERSION,
            self._project.name,
            self._checkout.author,
            named=self._state.named is not None,
            root=min((clone.root for clone in clones if clone.root), default=None),
            origin=THIS if self._remote.name == "origin" else hosts.get("origin"),
            remotes=tuple(sorted({*hosts.values(), *[THIS] * self._has_code})),
        )

    def _here(self) -> str | None:
        """A digest of the store and the clone, or None while their refs may be moving."""
        signature, database = self._repository.signature(), self._checkout.database
        self._checkout.view(patient=True)  # which stores what git has to tell
        with database.reading() as connection:
            project = projects.with_id(connection, self._project.id)
            # Any other change than an addition renews the project's stamp.
            stored = (database.name, project, sharing.size(connection, self._project.id))
        return digest(stored, signature.digest) if signature.settled else None

    def _receive(self, tips: dict[str, str]) -> list[str]:
        """Why each ref that could not be taken was skipped."""
        skipped: dict[str, str | None] = {}
        # An erasure can outdate another writer's files, which are then read again.
        for _ in range(2):
            with self._checkout.database.reading() as connection:
                taken = SharedFiles(connection, self._project.id, self._remote.key).tips()
            for writer, commit in tips.items():
                if taken.get(writer) != commit and writer not in skipped:
                    skipped |= self._take(writer, commit)
        self._state.other_projects = list(skipped.values()).count(None)
        # This home's own is replaced when it next sends.
        return [why for writer, why in skipped.items() if why and writer != self._state.writer]

    def _take(self, writer: str, commit: str) -> dict[str, str | None]:
        """Nothing, or the writer with why it was skipped: None if it is another project's."""
        from branchmem.sync.receive import manifest_of, receive

        mirror, name = self._mirror, f"{REFS}{writer:.{_LONGEST_NAME}}"
        try:
            if len(writer) > _LONGEST_NAME:
                raise InputError("its name is too long")
            files = mirror.files(commit)
            manifest = manifest_of(mirror, files)
            name += f" of {manifest.author}" if manifest.author else ""
            if writer != self._state.writer and not self._manifest.is_same_project(manifest):
                return {writer: None}
            into = (self._checkout.database, self._project.id, self._remote.key)
            self._counts += receive(*into, mirror, writer, manifest.author, commit, files)
        except NewerFormatError as error:
            return {writer: f"{name} was skipped: it {error}"}
        except InputError as error:
            cure = "its writer's next sync replaces it"
            return {writer: f"{name} was skipped, as it is damaged ({error}); {cure}"}
        return {}

    def _link_ancestors(self) -> None:
        from branchmem.sync.shallow import link_ancestors

        if code := self._code:
            folder = self._state.folder / "history.git"
            history = partial(Mirror(folder, self._repository, prompts=self._prompts).history, code)
            link_ancestors(self._checkout.database, self._project.id, self._repository, history)

    def _send(self, replaced: str | None) -> dict[str, str]:
        """The writer's new tip, if there was anything to push."""
        mirror, writer = self._mirror, self._state.writer
        with self.outgoing() as (outgoing, shared):
            self._state.kept = outgoing.kept
            if not (outgoing.chosen or replaced):
                return {}
            sources = shared.sources(writer)
            # Files are used again only from a commit that this home has made or taken in.
            is_ours = replaced and shared.tips().get(writer) == replaced
            before = mirror.files(replaced) if replaced and is_ours else []
            unchanged: dict[str | None, list[tuple[str, str]]] = {}
            for path, object_id, _ in before:
                unchanged.setdefault(sources.get(object_id), []).append((path, object_id))
            groups = outgoing.groups(self._manifest)
            if unchanged.keys() == groups.keys():
                return {}
            written: dict[str, SharedFile] = {}

            def contents() -> Iterator[tuple[str, bytes | str]]:
                for source, write in groups.items():
                    yield from unchanged.get(source, ())
                    for file, content in () if source in unchanged else write():
                        written[file.path] = file._replace(source=source)
                        yield file.path, content

            commit = mirror.commit(writer, self._checkout.author, contents())
            after = {file.path: file.object_id for file in mirror.files(commit)}
            new = [file._replace(object_id=after[path]) for path, file in written.items()]
            used_again = {after[path] for path in after.keys() - written}
            old = shared.load(writer, sources.keys() - used_again)

        mirror.push(self._remote, writer, replaced)
        with self._checkout.database.writing() as connection:
            shared = SharedFiles(connection, self._project.id, self._remote.key)
            shared.drop(writer, [file.object_id for file in old])
            shared.add(writer, [*new, SharedFile(commit)])
        now = {uid: checksum for file in new for uid, checksum in file.lines.items()}
        then = {uid: checksum for file in old for uid, checksum in file.lines.items()}
        self._counts.update(
            sent=len(now.items() - (then.items() if is_ours else set())),
            withdrawn=len(then.keys() - now.keys()),
            rewritten=len(then.items() - now.items()),
        )
        return {writer: commit}
