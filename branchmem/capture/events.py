"""Takes an event from a hook or over HTTP: places it, redacts it and spools it."""

from __future__ import annotations

import json
import os

from branchmem.capture import spool
from branchmem.capture.privacy import MESSAGE, clean
from branchmem.core.errors import GitError, InputError, StoreError
from branchmem.core.files import write_atomically
from branchmem.core.redaction import redact
from branchmem.core.settings import home, private_folder, setting
from branchmem.git.glance import common_folder, find_top, glance_at_head

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from branchmem.capture.spool import Event

_LABELS = ("contentSessionId", "platformSource", "agentId", "agentType", "project")
_TEXTS = (*_LABELS, "cwd", "branch", "commit_sha", "tool_name", "prompt", "last_assistant_message")
# In characters. What the store would refuse is refused here, while the sender can still be told.
_LIMITS = {"cwd": 4096, "branch": 500, "commit_sha": 500, "project": 200}


def accept(body: Event, kind: str = spool.POSTED) -> bool:
    """Spool an event durably. False if it is not one to capture, or its project is off.

    `kind` is PROMPT (with `prompt`), TOOL or POSTED (with `tool_name`, `tool_input` and
    `tool_response`) or STOP (with `last_assistant_message`). A `branch` or `commit_sha` in the
    body is kept, even if null; an absent one is detected from `cwd`.
    """
    event = begin(body)
    if is_off(event):
        return False
    if kind in spool.CALLS:
        events = _tool_events(body, event)
    else:
        field = "prompt" if kind == spool.PROMPT else "last_assistant_message"
        events = [event | {field: clean(body.get(field) or "", MESSAGE).strip()}]
    try:
        for each in events:
            spool.add(kind, each)
    except OSError as error:
        raise StoreError(
            f"cannot write to {spool.path_of('')}: {error.strerror}; "
            "free some space, or set BRANCHMEM_HOME to a writable folder"
        ) from error
    return bool(events)


def begin(body: Event) -> Event:
    """The fields that every event has: whose it is, and where it is made."""
    body = {**body, "project": body.get("project") or setting("PROJECT")}
    _check(body)
    cwd = os.path.realpath(body["cwd"]) if os.path.isabs(body.get("cwd") or "") else body.get("cwd")
    event = {label: clean(body.get(label) or "", 200).strip() or None for label in _LABELS}
    if not event["contentSessionId"]:
        raise InputError("contentSessionId is missing; send the id of the agent's session")
    return event | {"cwd": cwd or ""} | _place(body, cwd or "")


def pause_turns(*, worktree: str | None = None, session: str | None = None) -> bool:
    """Make turns that are under way due as far as they got: all, a worktree's or a session's.

    Says whether there were any. What such a turn does later is stored as its next part.
    """
    paused = False
    for turn in spool.split_turns(spool.entries())[1]:
        work = [entry for entry in turn if entry.kind in spool.CALLS]
        if not work or (session and work[-1].session != spool.session_key(session)):
            continue
        try:
            last = spool.read(work[-1].name)
            fields = {field: last[field] for field in (*_LABELS, "cwd", "repository", "branch")}
        except (OSError, ValueError, LookupError, TypeError):
            continue  # a drain has just taken it, or will set it aside
        if worktree in (None, top_of(last)):
            spool.add(spool.PAUSE, fields)
            paused = True
    return paused


def _check(body: Event) -> None:
    for field in _TEXTS:
        if not isinstance(body.get(field), (str, type(None))):
            raise InputError(f"{field} must be text or null")
    if not (body.get("project") or "").strip() and not os.path.isabs(body.get("cwd") or ""):
        raise InputError("cwd must be an absolute path; without one, send a project")
    for field, limit in _LIMITS.items():
        value = body.get(field) or ""
        if len(value) > limit or not _is_a_name(value):
            raise InputError(f"{field} must be valid text of at most {limit:,} characters")


def _is_a_name(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def _place(body: Event, folder: str) -> Event:
    sent = {field: body[field] or None for field in ("branch", "commit_sha") if field in body}
    if not os.path.isabs(folder):
        nowhere = dict.fromkeys(("worktree", "repository", "branch", "commit_sha"))
        return nowhere | {"git_failed": False} | sent
    place = locate(folder, detect=len(sent) < 2) | sent
    return place | {"git_failed": place["git_failed"] and "commit_sha" not in sent}


def _tool_events(body: Event, event: Event) -> list[Event]:
    """One event for each checkout that the call worked in. Nearly always, that is one."""
    from branchmem.capture.tool_calls import describe

    if not body.get("tool_name"):
        raise InputError("tool_name is missing; send the name of the tool that was called")
    call = describe(body, event["cwd"], event["contentSessionId"])
    if call is None:
        return []
    folder, edits = call.pop("folder", None), call.pop("edits", {})
    if "branch" in body or "commit_sha" in body or not os.path.isdir(event["cwd"]):
        # The sender has said where this belongs, or knows better than this machine.
        events = [event | call | {"edits": edits}]
    elif edits:
        events = _by_checkout(body, event | call, edits)
    else:
        # A look into another repository serves the work in this one; a command acts there.
        there = _moved(body, event, folder or next(iter(call.get("read", ())), event["cwd"]))
        ours = there["repository"] == event["repository"] or (folder and there["worktree"])
        events = [(there if ours else event) | call]
    return [_redact_paths(each) for each in events if not is_off(each)]


def _by_checkout(body: Event, event: Event, edits: Event) -> list[Event]:
    groups: dict[str | None, Event] = {}
    for path, edit in edits.items():
        top = find_top(os.path.dirname(path))
        # A scratch file outside any repository is no part of this one's work.
        if top or not event["worktree"]:
            groups.setdefault(top, {})[path] = edit
    if len(groups) > 1:
        event = event | {"tool_input": None}  # it holds the other checkouts' changes too
    return [
        (_moved(body, event, top) if top else event) | {"edits": group}
        for top, group in groups.items()
    ] or [event]


def _moved(body: Event, event: Event, path: str) -> Event:
    """The event as made in the checkout that holds `path`."""
    top = find_top(path)
    if top is None or top == event["worktree"]:
        return event
    place = _place(body, top)
    project = event["project"] if place["repository"] == event["repository"] else None
    return event | place | {"cwd": top, "project": project}


def _redact_paths(event: Event) -> Event:
    return event | {
        "read": [redact(path) for path in event.get("read", ())],
        "removed": [redact(path) for path in event.get("removed", ())],
        "edits": {redact(path): edit for path, edit in event.get("edits", {}).items()},
    }


def locate(folder: str, *, detect: bool = True) -> Event:
    """The fields that place an event. `repository` finds the project once a worktree is gone."""
    top = find_top(folder)
    place: Event = {
        "worktree": top,
        "repository": top and common_folder(top),
        "branch": None,
        "commit_sha": None,
        "git_failed": False,
    }
    if top and detect:
        try:
            place["branch"], place["commit_sha"] = glance_at_head(top)
        except GitError:
            place["git_failed"] = True
    return place


def project_folder(folder: str) -> str:
    """What all of a clone's worktrees and subfolders have in common. Outside git, the folder."""
    top = find_top(folder)
    return common_folder(top) if top else os.path.realpath(folder)


def top_of(event: Event) -> str:
    """The worktree that an event was made in. Outside git, its folder."""
    return str(event.get("worktree") or event["cwd"])


def is_within(event: Event, folders: Iterable[str]) -> bool:
    """Whether an event was made in one of these project folders."""
    own = event.get("repository") or event["cwd"]
    return any(own == folder or is_under(own, folder) for folder in folders)


def is_under(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


_FILE = "capture-off.json"


def switched_off() -> dict[str, list[str]]:
    """The name of each project that is off, with the folders that it is known by."""
    path = os.path.join(home(), _FILE)
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path} is damaged; delete it, and run `branchmem capture off` again"
        ) from error


def is_off(event: Event) -> bool:
    return any(
        event.get("project") == name or is_within(event, folders)
        for name, folders in switched_off().items()
    )


def switch(project: str, folders: set[str], *, on: bool) -> None:
    """Switch capture for a project, which has these project folders on this machine."""
    # A project that was renamed since is still known by its folders.
    off = {
        name: known
        for name, known in switched_off().items()
        if name != project and folders.isdisjoint(known)
    }
    if not on:
        off[project] = sorted(folders)
    data = json.dumps(off, indent=2).encode()
    write_atomically(os.path.join(private_folder(), _FILE), data, durable=True)
