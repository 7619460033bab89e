"""Memory, the one front door. Features are imported on use, so that each starts fast."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import wraps
from typing import TYPE_CHECKING, Any, Literal, TextIO, TypeVar, cast

from branchmem import writing
from branchmem.checkout import Checkout
from branchmem.core.errors import GitError, InputError, NotFoundError
from branchmem.core.records import (
    Branch,
    Draft,
    Filters,
    Hit,
    Observation,
    Project,
    Recall,
    Verdict,
    parse_time,
)
from branchmem.known_checkouts import Checkouts
from branchmem.recall import listing
from branchmem.recall.filters import ReadOptions, filters_of, unknown_names
from branchmem.store.database import Database

if TYPE_CHECKING:
    from sqlalchemy import URL
    from typing_extensions import Unpack

    from branchmem.capture.backfill import Backfilled
    from branchmem.capture.drain import Drained
    from branchmem.forget import Forgotten
    from branchmem.recall.graph import Graph
    from branchmem.recall.listing import Page
    from branchmem.recall.viewer_checkout import ViewerCheckout
    from branchmem.status import Status
    from branchmem.sync import Consent, Synced
    from branchmem.transfer.importer import ImportReport
    from branchmem.visibility.view import Progress

# Within the class, `list` is the method.
Observations = list[Observation]
Hits = list[Hit]
Branches = list[Branch]
Projects = list[Project]
Ids = list[int]

# Seconds that a read waits for another writer. After that, finished turns stay in the spool.
_DRAIN_WAIT = 0.5

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _on_one_connection(method: _Method) -> _Method:
    @wraps(method)
    def sharing(self: Memory, *values: Any, **named: Any) -> Any:
        with self.checkout.database.sharing():
            return method(self, *values, **named)

    return cast(_Method, sharing)


class Memory:
    """A store, seen from one checkout. Each call uses HEAD as it is at that moment.

    Safe to share between threads, and to keep using after a fork.
    """

    def __init__(self, checkout: Checkout, checkouts: Checkouts | None = None) -> None:
        self.checkout = checkout
        self._checkouts = checkouts
        self._has_adopted = False
        self._timeout: float | None = None

    @classmethod
    def open(
        cls,
        url: str | URL | None = None,
        cwd: str | os.PathLike[str] = ".",
        *,
        project: str | None = None,
        patience: float | None = None,
        progress: Progress | None = None,
    ) -> Memory:
        """Open the store at `url`, or BRANCHMEM_DATABASE_URL, or the default one.

        With `patience`, a read waits that many seconds for git and then shows what is proven.
        `progress` is told of slow work, such as the first look at a large repository.
        """
        database = Database.open(url)
        memory = cls(Checkout(database, cwd, project, timeout=patience, progress=progress))
        memory._timeout = patience
        return memory

    def at(
        self,
        cwd: str | os.PathLike[str] | None = None,
        *,
        project: str | None = None,
        revision: str | None = None,
    ) -> Memory:
        """The same store seen from another folder, project or branch. Close only the original.

        Without `cwd`, a project that has its own clone on this machine is seen from there.
        """
        checkout, known = self.checkout, self._known()
        if cwd:
            checkout = Checkout(checkout.database, cwd, project or checkout.project_name)
        elif project:
            checkout = known.named(checkout, project)
        if revision:
            checkout = known.on(checkout, revision)
        return self if checkout is self.checkout else Memory(checkout, known)

    def seen_from(
        self, project: str | None = None, cwd: str | None = None, revision: str | None = None
    ) -> Memory:
        """As `at`, for a server: it finds a project's clone, and keeps recent checkouts warm."""
        known = self._known()
        try:
            return Memory(known.checkout(project, cwd, revision), known)
        except NotFoundError:
            self._reader()  # the project's first turn may still be in the spool
            return Memory(known.checkout(project, cwd, revision), known)

    def close(self) -> None:
        self.checkout.database.close()

    def __enter__(self) -> Memory:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    @_on_one_connection
    def store(
        self,
        title: str,
        narrative: str | None = None,
        *,
        type: str | None = None,
        subtitle: str | None = None,
        facts: Sequence[str] = (),
        concepts: Sequence[str] = (),
        files_read: Sequence[str] = (),
        files_modified: Sequence[str] = (),
        session: str | None = None,
        agent: str | None = None,
        supersedes: int | None = None,
        project: str | None = None,
        commit: str | None = None,
        everywhere: bool = False,
        from_agent: bool = False,
    ) -> Observation:
        """The new observation, stored with this checkout's work, at `commit`, or for every branch.

        It is a finding, unless it is given a type or supersedes one that has another. With
        `from_agent`, it can neither be a rule nor supersede one.
        """
        draft = Draft(
            title=title,
            narrative=narrative,
            type=type or "",
            subtitle=subtitle,
            facts=facts,
            concepts=concepts,
            files_read=files_read,
            files_modified=files_modified,
            session=session,
            agent=agent,
            supersedes=supersedes,
        )
        return writing.store(self._in(project), draft, commit, everywhere, from_agent)

    def edit(
        self,
        id: int,
        title: str | None = None,
        narrative: str | None = None,
        *,
        type: str | None = None,
        project: str | None = None,
    ) -> Observation:
        """The observation with a new title, narrative or type, on every branch that shows it.

        A teammate's is left as it is, and the result is a correction that supersedes it.
        """
        return writing.edit(self._reader(project), id, title=title, narrative=narrative, type=type)

    @_on_one_connection
    def list(self, limit: int | None = 20, **options: Unpack[ReadOptions]) -> Observations:
        """The newest observations that belong to this checkout."""
        return listing.newest(*self._read(options), _checked(limit))

    @_on_one_connection
    def show(self, *ids: int, project: str | None = None) -> Observations:
        """Observations by id, even hidden ones, each with its verdict."""
        return listing.by_ids(self._reader(project), ids)

    @_on_one_connection
    def search(self, query: str, limit: int = 10, **options: Unpack[ReadOptions]) -> Hits:
        """The visible observations that best answer `query`."""
        from branchmem.recall.search.lookup import find

        checkout, filters = self._read(options)
        return find(checkout, query, filters, _checked(limit) or 0)

    @_on_one_connection
    def count_hidden(self, query: str | None = None, **options: Unpack[ReadOptions]) -> int:
        """How many more a list, or a search for `query`, would find with `all`."""
        checkout, filters = self._read(options)
        if query is None:
            return listing.count_hidden(checkout, filters)

        from branchmem.recall.search.lookup import count_hidden

        return count_hidden(checkout, query, filters)

    def hidden_where(self, **options: Unpack[ReadOptions]) -> str:
        """Where the hidden observations' work is, such as "on other branches"."""
        checkout, filters = self._read(options)
        return "on other branches" if filters.ancestry_only else checkout.view().hidden_where

    @_on_one_connection
    def hints(self, **options: Unpack[ReadOptions]) -> Sequence[str]:
        """A line for each project, type, branch or session in `options` that no observation has."""
        return unknown_names(*self._read(options))

    @_on_one_connection
    def timeline(
        self, id: int, before: int = 5, after: int = 5, **options: Unpack[ReadOptions]
    ) -> Observations:
        """An observation among its visible neighbours in time, oldest first."""
        checkout, filters = self._read(options)
        return listing.timeline(checkout, id, filters, _checked(before) or 0, _checked(after) or 0)

    @_on_one_connection
    def context(self, budget: int = 4_000, **options: Unpack[ReadOptions]) -> str:
        """The briefing: what an agent should know on starting here, in `budget` bytes."""
        from branchmem.recall.briefing import briefing

        return briefing(*self._read(options), budget).text

    @_on_one_connection
    def recall(
        self,
        occasion: Literal["start", "prompt", "read", "failure"],
        *,
        prompts: Sequence[str] = (),
        touched: Sequence[str] = (),
        told: Collection[int] = (),
        session: str | None = None,
        files: Sequence[str] = (),
        command: str = "",
        error: str = "",
        moved_from: str | None = None,
    ) -> Recall:
        """What an agent should be told at a start, a prompt, a read of `files` or a failure.

        `prompts` (oldest first) and the files `touched` are its task so far. Nothing in `told` is
        told again, but for a failure's cure, nor are the turns of `session`. `moved_from` names
        the branch or repository that the agent has just left.
        """
        from branchmem.recall.briefing.reminders import Listener

        agent = Listener(self._reader(), prompts, touched, told, session, moved_from)
        match occasion:
            case "start":
                return agent.at_start()
            case "prompt":
                return agent.at_prompt()
            case "read":
                return agent.at_read(files)
            case "failure":
                return agent.at_failure(command, error)
        raise InputError(f"{occasion!r} is no occasion; give start, prompt, read or failure")

    @_on_one_connection
    def why(self, id: int, *, project: str | None = None) -> Verdict:
        """Whether an observation is visible here, and the evidence."""
        checkout = self._reader(project)
        view = checkout.view()
        return checkout.verdicts(checkout.find([id], view), view)[0]

    def promote(
        self,
        *ids: int,
        branch: str | None = None,
        commit: str | None = None,
        everywhere: bool = False,
    ) -> Ids:
        """Make observations, or all of a branch's, visible from `commit` (HEAD) on."""
        from branchmem import promote

        return promote.promote(self._reader(), ids, branch, commit, everywhere)

    def undo_promotion(self, *ids: int, branch: str | None = None) -> Ids:
        """Leave the verdict on these observations to the evidence again."""
        from branchmem import promote

        return promote.undo(self._reader(), ids, branch)

    @_on_one_connection
    def branches(self) -> Branches:
        """Each line of work that holds observations, with its count and state."""
        from branchmem.recall.branches import branches

        return branches(self._reader(), self._known())

    @_on_one_connection
    def graph(self, offset: int = 0, limit: int = 8, find: str = "") -> Graph:
        """The most recent lines of work: where each forked and landed, and what shows of it."""
        from branchmem.recall.graph import graph

        return graph(self._reader(), self._known(), offset, limit, find)

    @_on_one_connection
    def page(
        self, limit: int, after: str = "", *, branch: str = "", all: bool = False, only: str = ""
    ) -> Page:
        """Observations strictly newest first, from the `next` of the page before."""
        checkout = self._reader()
        filters = listing.only(checkout, only)
        filters = replace(filters, branches=(branch,) if branch else (), all=all or filters.all)
        return listing.page(checkout, limit, after, filters)

    def viewer_checkout(
        self, project: str, project_id: int, cwd: str, revision: str
    ) -> ViewerCheckout:
        """The checkout that a page asks for, with a stand-in for each part of it that is gone."""
        from branchmem.recall.viewer_checkout import viewer_checkout

        return viewer_checkout(self._known(), project, project_id, cwd, revision)

    @_on_one_connection
    def version(self) -> str:
        """A value that changes whenever the observations, the refs or the verdicts here do."""
        return listing.version(self.checkout)

    def embed(self) -> int:
        """The number of vectors that semantic search lacked, all of which are made now."""
        from branchmem.recall.search import embed_all

        return embed_all(self._reader())

    def forget(
        self,
        *ids: int,
        session: str | None = None,
        branch: str | None = None,
        older_than: datetime | date | str | None = None,
        whole_project: bool = False,
        dry_run: bool = False,
    ) -> Forgotten:
        """Erase this project's observations that meet all the conditions, from every file."""
        from branchmem.forget import forget

        before = None if older_than is None else parse_time(older_than)
        return forget(self._reader(), ids, session, branch, before, whole_project, dry_run)

    def import_file(
        self, source: str | os.PathLike[str], *, background: bool = False
    ) -> ImportReport:
        """Add what a JSON Lines file, or a claude-mem database or export, holds. "-" is stdin.

        With `background`, another process prepares the default store's reads after a large import.
        """
        from branchmem.capture.background import start_after_import
        from branchmem.transfer.importer import import_file

        report = import_file(self.checkout, source)
        if background:
            start_after_import(self.checkout, report.added)
        return report

    def export(self, output: TextIO, *, project: str | None = None) -> int:
        """The number of observations written as JSON Lines, of the whole store or one project."""
        from branchmem.transfer.export import export

        return export(self._reader(), output, project)

    def sync(
        self,
        remote: str | None = None,
        *,
        consent: Consent = False,
        receive_only: bool = False,
        auto: bool | None = None,
        prompts: bool = False,
    ) -> Synced:
        """Share the project's memory through a git remote: a name, a URL, or else the last one.

        Before it first sends there it needs `consent`: True, or a function that is shown what
        would go. With `prompts`, git may ask for credentials.
        """
        from branchmem.sync import sync

        options = {"receive_only": receive_only, "prompts": prompts}
        return sync(self._reader(), remote, consent=consent, auto=auto, **options)

    def projects(self) -> Projects:
        """Every project in the store."""
        from branchmem import projects

        return projects.summaries(self.checkout.database)

    def rename_project(self, name: str, new_name: str) -> None:
        """Give a project another name."""
        from branchmem import projects
        from branchmem.capture import switch

        projects.rename(self.checkout.database, self._created(name), new_name)
        switch.rename(name, new_name.strip())

    def merge_projects(self, source: str, target: str) -> None:
        """Move all that `source` holds, its clones included, into `target`."""
        from branchmem import projects

        projects.merge(self.checkout.database, self._created(source), self._created(target))

    def split_project(self, name: str) -> None:
        """Put this clone in the project `name`, apart from others that share its history."""
        from branchmem import projects

        projects.split(self.checkout.database, self.checkout.repository, name)

    def capture(self, on: bool) -> str:
        """Switch capture on or off for this project, in all its clones. Returns its name."""
        from branchmem.capture.switch import switch

        return switch(self.checkout, on=on)

    def drain(
        self, *, unfinished: bool = False, retry: bool = False, adopt: bool = False
    ) -> Drained:
        """Store the turns that agents have finished, as any read does, but wait for other writers.

        The options add turns still under way, set aside, or captured for another database.
        """
        from branchmem.capture.drain import drain

        database = self.checkout.database
        return drain(database, wait=120, unfinished=unfinished, retry=retry, adopt=adopt)

    def backfill(
        self, *clients: str, since: datetime | date | str | None = None, dry_run: bool = False
    ) -> Backfilled:
        """Store this project's past sessions, from the transcripts of these clients or of all."""
        from branchmem.capture.backfill import backfill

        start = None if since is None else parse_time(since)
        return backfill(self._reader(), clients, start, dry_run)

    @_on_one_connection
    def status(self) -> Status:
        """The state of the store and this checkout, and any problem with its cure."""
        from branchmem.status import status_of

        return status_of(self._reader())

    def refresh(self) -> None:
        """Learn now what git has to tell, however long that takes."""
        self.checkout.judge_ahead(math.inf)

    @property
    def checking(self) -> bool:
        """Whether a read ran out of `patience`, so that more may yet prove visible."""
        return self.checkout.checking

    def _known(self) -> Checkouts:
        self._checkouts = self._checkouts or Checkouts(self.checkout)
        return self._checkouts

    def _created(self, name: str) -> str:
        """The same name. If it is this checkout's, and only reads were made, it is stored now."""
        with suppress(GitError):
            if name == self.checkout.view().project.name:
                self.checkout.project()
        return name

    def _in(self, project: str | None) -> Checkout:
        """The checkout to work in, once it has the imported notes that were waiting for it."""
        if project:
            return self.at(project=project).checkout
        if not self._has_adopted:
            from branchmem.transfer.claude_mem.waiting import adopt_waiting

            adopt_waiting(self.checkout)
            self._has_adopted = True
        return self.checkout

    def _reader(self, project: str | None = None) -> Checkout:
        """The checkout to read from, once the turns that agents have finished are stored."""
        from branchmem.capture.spool import has_finished_turns

        if has_finished_turns():
            from branchmem.capture.drain import drain

            drain(Database(self.checkout.database.engine, _DRAIN_WAIT), timeout=self._timeout)
        return self._in(project)

    def _read(self, options: ReadOptions) -> tuple[Checkout, Filters]:
        checkout = self._reader(options.get("project"))
        if revision := options.get("at"):
            checkout = self._known().on(checkout, revision)
        return checkout, filters_of(checkout, options)


def _checked(limit: int | None) -> int | None:
    if limit is not None and limit < 0:
        raise InputError(f"a limit cannot be negative; got {limit}")
    return limit
