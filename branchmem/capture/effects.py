"""Asks git what an agent's commands changed, committed and undid, and adds that to their events.

Git can say that a file differs, but not who changed it. So a file or a commit is a command's work
if it was written while that command ran. What was written between commands is the person's.
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from branchmem.capture import log
from branchmem.capture.privacy import leads_to_secrets
from branchmem.capture.shell import Script
from branchmem.capture.switch import project_folder
from branchmem.clients import REJECTED
from branchmem.core import paths
from branchmem.core.edits import Edit
from branchmem.core.files import is_under
from branchmem.core.redaction import redact
from branchmem.git import worktree
from branchmem.git.recent import Made, Recent, read_recent, subjects_and_files
from branchmem.git.repository import Repository

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

# In seconds: from a call's end until its hook has run, and how long a turn's first call may be.
HOOK_DELAY = 2.0
_FIRST_CALL = 60.0
MOST_FILES = 200  # of one command or commit
# What programs leave lying about. Where git does not ignore it, it is still no one's work.
_OUTPUT = (".log", ".out", ".tmp", ".bak", ".orig", ".rej", ".pid", ".swp", "~")
_CACHES = {"__pycache__", "node_modules", ".cache", ".venv"}
# Commands that only look or check. The person is likeliest to edit while the tests run.
_LOOKS = (
    r"(?:cat|head|tail|nl|sed|grep|rg|find|fd|ls|tree|wc|pwd|cd|which|stat|sort|diff|echo|sleep"
    r"|git (?:-C \S+ )?(?:status|diff|log|show|blame|grep|branch|fetch|push)|gh \w+ (?:view|checks)"
    r"|\S+ (?:-V|--version)"
    r"|(?:(?:uv|poetry|mise|np[mx]|pnpm|yarn|bun|go|cargo|make|run|python3? -m) )*"
    r"(?:pytest|unittest|jest|vitest|rspec|mypy|test(?::\S+)?)) "
)
_WRITES = r"(?<![0-9])>(?!&| ?/dev/null)| -\w?[iu](?![a-z])| --?(?:in-place|\S*update|delete|exec)"
_WHOLE_COMMAND = 900  # characters. A longer command may have been cut.


@dataclass
class _Command:
    """A command as seen from one worktree, and the time in which it ran."""

    event: Event
    since: float
    # False if nothing says when it began, or it ran elsewhere. It must then name what it changed.
    is_timed: bool

    def ran_at(self, earliest: float, latest: float | None = None) -> bool:
        return self.since < (latest or earliest) and earliest <= self.event["time"]

    def names(self, path: str) -> bool:
        """True if a word of the command ends in the name of the file, or of a folder above it."""
        return not self._names.isdisjoint(path.split("/"))

    @cached_property
    def _names(self) -> set[str]:
        words = re.split(r"""\bcd +\S+|[\s"'`;&|<>()=,]""", self.event["command"])
        return {os.path.basename(word.rstrip("/*")) for word in words}

    @cached_property
    def may_write(self) -> bool:
        line = self.event["command"]
        if self.event.get("status") == REJECTED:
            return False
        if len(line) > _WHOLE_COMMAND or re.search(_WRITES, line):
            return True
        return not all(re.match(_LOOKS, " ".join(words) + " ") for words in Script(line).commands)

    @property
    def may_edit(self) -> bool:
        """A stash rewrites every changed file, whoever changed it."""
        return self.may_write and "stash" not in self.event.get("git", ())


class Effects:
    """Examines the turns of one drain, and reads each worktree once for all of them."""

    def __init__(self, other_events: Callable[[], Iterable[Event]]) -> None:
        self._other_events = other_events
        self._worktrees: dict[tuple[str, str], _Worktree] = {}

    def examined(self, events: list[Event]) -> list[Event]:
        """A turn's events, with `edits`, `commits` and `undone` filled in for its new commands.

        A command that also worked in another worktree gets a second event, made there.
        """
        commands = _commands_in(events)
        by_worktree: dict[tuple[str, str], list[_Command]] = defaultdict(list)
        for event in (event for event in events if event.get("edits") and event.get("worktree")):
            by_worktree[event["worktree"], event["repository"]] += ()
        for command in (command for seen_from in commands.values() for command in seen_from):
            if command.event.get("worktree") and command.may_write:
                by_worktree[command.event["worktree"], command.event["repository"]].append(command)
        for key, own in by_worktree.items():
            edits = [event for event in events if event.get("worktree") == key[0]]
            try:
                self._examine(self._worktrees.setdefault(key, _Worktree(*key)), own, edits)
            except Exception as error:  # the turn is worth storing all the same
                log.failure(f"asking git what changed in {key[0]}", error)
        examined = []
        for index, event in enumerate(events):
            others = (command.event for command in commands.get(index, ())[1:])
            examined += [*(each for each in others if each["edits"] or each["commits"]), event]
        return examined

    def _examine(self, tree: _Worktree, commands: list[_Command], events: list[Event]) -> None:
        if tree.exists:
            tree.respell(events)
        if not commands or not os.path.isdir(tree.common_dir):
            return
        since = min(each["time"] for each in (*events, commands[0].event)) - _FIRST_CALL
        recent = tree.recent(command.event["commit_sha"] for command in commands)
        made = [commit for commit in recent.commits if commit.latest >= since]
        details = tree.details(made)
        for commit in (commit for commit in made if commit.sha in details):
            _add_commit(commit, *details[commit.sha], commands)
        if not tree.exists:
            return

        committed = {path: c.latest for c in made for path in details.get(c.sha, ("", ()))[1]}
        for event in events:
            for path in list(event.get("edits", ())):
                if max(recent.last_stash, committed.get(path, 0)) < event["time"]:
                    tree.drop_if_undone(event, path, commands)
        own = {path for c in commands for each in c.event["commits"] for path in each["files"]}
        session = commands[0].event["contentSessionId"]
        writers = {
            path: command
            for path in sorted(tree.changed | committed.keys() - own)
            if (command := tree.writer_of(path, commands))
            # The person may have committed it since.
            if path in tree.changed or committed[path] > command.event["time"]
            if command.names(tree.relative(path)) or not self._is_anothers(path, session)
        }
        _add_edits(tree, dict(list(writers.items())[:MOST_FILES]), events)

    def _is_anothers(self, path: str, session: str) -> bool:
        """True if a file was last written by another session's tool in the same worktree."""
        written = _written_at(path) or 0
        edits = self._edits_by_path.get(path, ())
        return any(name != session and 0 <= at - written < HOOK_DELAY for name, at in edits)

    @cached_property
    def _edits_by_path(self) -> dict[str, list[tuple[str, float]]]:
        found = defaultdict(list)
        for event in self._other_events():
            for path in event.get("edits", ()):
                found[path].append((event["contentSessionId"], event["time"]))
        return found


def is_unexamined(event: Event) -> bool:
    """True for a command that git has not been asked about."""
    return bool(event.get("command")) and "commits" not in event


def _commands_in(events: list[Event]) -> dict[int, list[_Command]]:
    """By its index, each command that is not examined yet: in its own worktree, then any other."""
    commands = {}
    last: dict[str | None, float] = {}
    for index, event in enumerate(events):
        # Subagents work side by side, so each has its own previous step.
        since = last.get(event.get("agentId"), last.get(None))
        if event.get("seconds") is not None:
            began = event["time"] - event["seconds"]
            since = max(began - HOOK_DELAY, since if since and since < began else 0)
        last[event.get("agentId")] = event["time"]
        if is_unexamined(event):
            event.setdefault("edits", {})
            event["commits"] = []
            is_timed, since = since is not None, since or event["time"] - _FIRST_CALL
            commands[index] = [_Command(event, since, is_timed)]
            for location in event.pop("elsewhere", ()):
                copy = event | location | {"edits": {}, "commits": [], "read": []}
                commands[index].append(_Command(copy, since, copy.pop("ran_here") and is_timed))
    return commands


def _add_commit(commit: Made, subject: str, files: list[str], commands: list[_Command]) -> None:
    for command in commands:
        event = command.event
        is_known = command.is_timed or "commit" in event["command"]
        if is_known and command.ran_at(commit.earliest, commit.latest):
            branch = event["branch"] if commit.left is None else commit.left or None
            found = {"sha": commit.sha, "branch": branch, "subject": redact(subject)}
            event["commits"].append(found | {"files": files[:MOST_FILES]})
            event["edits"] = {
                path: edit for path, edit in event["edits"].items() if path not in files
            }
            return


def _add_edits(tree: _Worktree, writers: dict[str, _Command], events: list[Event]) -> None:
    edits = worktree.uncommitted_edits(tree.repository, [*map(tree.relative, writers)])
    for path, command in writers.items():
        edit = Edit() if leads_to_secrets(path) else edits.get(tree.relative(path), Edit())
        known = [event for event in events if path in event.get("edits", ())]
        # After a formatter, the lines that a tool is known to have written tell more than the diff.
        if not any(Edit.from_lists(event["edits"][path]).found_in(edit) for event in known):
            for event in (e for e in known if e["commit_sha"] == command.event["commit_sha"]):
                del event["edits"][path]
            command.event["edits"][redact(path)] = edit.to_lists()


class _Worktree:
    """What git and the file system say of a worktree now. Paths are absolute."""

    def __init__(self, top: str, common_dir: str) -> None:
        self.top, self.common_dir = top, common_dir
        self.exists = os.path.exists(f"{top}/.git") and project_folder(top) == common_dir
        self._recent: Recent | None = None
        self._details: dict[str, tuple[str, list[str]]] = {}

    @cached_property
    def repository(self) -> Repository:
        """The worktree or, if that is gone, its clone."""
        found = Repository.locate(self.top) if self.exists else None
        return found or Repository(Path(self.common_dir), Path(self.common_dir), None)

    @cached_property
    def changed(self) -> set[str]:
        return set(map(self._absolute, worktree.changed_paths(self.repository)))

    def recent(self, heads: Iterable[str | None]) -> Recent:
        if self._recent is None or not self._recent.is_logged:
            self._recent = read_recent(self.repository, filter(None, heads))
        return self._recent

    def details(self, commits: list[Made]) -> dict[str, tuple[str, list[str]]]:
        """The subject and files of these commits, and of any that were asked for before."""
        new = [commit for commit in commits if commit.sha not in self._details]
        for sha, (subject, files) in subjects_and_files(self.repository, new).items():
            self._details[sha] = subject, [redact(self._absolute(path)) for path in files]
        return self._details

    def relative(self, path: str) -> str:
        return paths.relative(path, self.top)

    def respell(self, events: list[Event]) -> None:
        """Give edited files the names that git has for them: in its case, and not through links."""
        for event in events:
            for path in [path for path in event.get("edits", ()) if path not in self.changed]:
                target = os.path.realpath(path)
                name = self._by_folded_name.get(_folded(target), path)
                if not os.path.exists(path) or (
                    os.path.exists(name) and os.path.samefile(path, name)
                ):
                    event["edits"][name] = event["edits"].pop(path)

    def drop_if_undone(self, event: Event, path: str, commands: list[_Command]) -> None:
        """Take an edit from its event if a later command put the file back, or removed it."""
        if path in self.changed or not is_under(path, self.top):
            return
        later = [command for command in commands if command.event["time"] > event["time"]]
        written = _written_at(path)
        if written and any(command.ran_at(written) for command in later):
            # The file is also as HEAD has it if HEAD has moved to a commit with the edit.
            has_moved = later[-1].event["commit_sha"] != event["commit_sha"]
            edit = Edit.from_lists(event["edits"][path])
            if has_moved and edit.is_applied_to(worktree.read_text(Path(path)) or ""):
                return
            event.setdefault("undone", []).append(path)
            del event["edits"][path]
        elif not written and later and self._was_removed(path, later):
            del event["edits"][path]

    def writer_of(self, path: str, commands: list[_Command]) -> _Command | None:
        """The command that last wrote or deleted a file that differs from HEAD."""
        relative, written = self.relative(path), _written_at(path)
        editing = [command for command in reversed(commands) if command.may_edit]
        if written is None:
            return self._deleter_of(path, editing)
        command = next((command for command in editing if command.ran_at(written)), None)
        if (
            command is None
            or relative.endswith(_OUTPUT)
            or _CACHES.intersection(relative.split("/"))
        ):
            return None
        is_likely = command.is_timed and worktree.read_text(Path(path)) is not None
        return command if is_likely or command.names(relative) else None

    def _deleter_of(self, path: str, commands: list[_Command]) -> _Command | None:
        """A deletion leaves only its folder's time, which a new file there would set as well."""
        folder = _nearest_folder(path)
        changed_at = os.stat(folder).st_mtime
        for command in commands:
            if command.since < changed_at and command.names(self.relative(path)):
                return command
        with os.scandir(folder) as entries:
            others = (entry.path for entry in entries if entry.name != ".git")
            if any((_written_at(other) or 0) >= changed_at for other in others):
                return None
        return next((c for c in commands if c.is_timed and c.ran_at(changed_at)), None)

    def _was_removed(self, path: str, commands: list[_Command]) -> bool:
        """True if one of the commands removed a file, and not the person after them."""
        changed_at = os.stat(_nearest_folder(path)).st_mtime
        named = any(command.names(self.relative(path)) for command in commands)
        return named or any(command.ran_at(changed_at) for command in commands)

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {_folded(path): path for path in self.changed}

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.top, path))


def _written_at(path: str) -> float | None:
    """When a file was last written or moved. None if it is gone."""
    with suppress(OSError, ValueError):
        status = os.lstat(path)
        return max(status.st_mtime, status.st_ctime)
    return None


def _nearest_folder(path: str) -> Path:
    return next(folder for folder in Path(path).parents if folder.is_dir())


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
