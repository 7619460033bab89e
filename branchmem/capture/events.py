"""Says where an event was made, redacts it and spools it, unless capture is off there."""

from __future__ import annotations

import os

from branchmem import clients
from branchmem.capture import spool, switch
from branchmem.capture.privacy import clean_message
from branchmem.clients import Event
from branchmem.core import settings
from branchmem.core.errors import GitError, InputError, StoreError
from branchmem.core.redaction import redact
from branchmem.core.text import folder_replacer
from branchmem.git.head import common_folder, find_top, head_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from branchmem.capture.spool import Event as Spooled

_LABELS = ("contentSessionId", "platformSource", "agentId", "agentType", "project")
_TEXTS = (*_LABELS, "cwd", "branch", "commit_sha", "tool_name", "prompt", "last_assistant_message")
# In characters. What the store would refuse is refused here, while the sender can still be told.
_LIMITS = {"cwd": 4096, "branch": 500, "commit_sha": 500, "project": 200}
_MOST_CHECKOUTS = 8  # that one call is looked for in
# The fields that say where a spooled event was made.
LOCATION = ("cwd", "project", "worktree", "repository", "branch", "commit_sha", "git_failed")


def from_body(body: Mapping[str, Any], kind: str) -> Event:
    """The event in an HTTP body. Its `branch` and `commit_sha` are kept, even if null."""
    for field in _TEXTS:
        if not isinstance(body.get(field), (str, type(None))):
            raise InputError(f"{field} must be text or null")
    source = body.get("platformSource")
    event = Event(kind, source, body.get("contentSessionId") or "", body.get("cwd") or "")
    event.agent_id, event.agent_type = body.get("agentId"), body.get("agentType")
    event.project = body.get("project")
    event.head = {field: body[field] or None for field in ("branch", "commit_sha") if field in body}
    if kind == spool.PROMPT:
        clients.read_posted_prompt(event, body.get("prompt") or "")
    elif kind in spool.CALLS:
        if not body.get("tool_name"):
            raise InputError("tool_name is missing; send the name of the tool that was called")
        call = body["tool_name"], body.get("tool_input"), body.get("tool_response")
        event.call = clients.read_posted_call(source, *call, failed=bool(body.get("failed")))
    else:
        event.text = body.get("last_assistant_message") or ""
        event.continued = bool(body.get("stop_hook_active"))
    return event


def add(prepared: list[Spooled]) -> list[Spooled]:
    """Spool the prepared events for which capture is on, and return those."""
    kept = [each for each in prepared if not switch.is_off(each)]
    try:
        for each in kept:
            spool.add(each["kind"], each)
        if len(kept) < len(prepared):
            spool.exclude(prepared[0]["contentSessionId"])
    except OSError as error:
        raise StoreError(
            f"cannot write to {spool.path_of('')}: {error.strerror}; "
            "free some space, or set BRANCHMEM_HOME to a writable folder"
        ) from error
    return kept


def prepare(event: Event, common: Spooled | None = None) -> list[Spooled]:
    """An event as it is spooled: redacted, with the `common` fields that `locate` gives.

    A call that worked in several checkouts gives one for each, and a chore gives none.
    """
    common = common or locate(event)
    if event.call:
        return [_redact_paths(each) for each in _by_checkout(event, event.call, common)]
    text = clean_message(event.text, common["contentSessionId"])
    if event.kind != spool.PROMPT:
        return [common | {"last_assistant_message": text, "continued": event.continued}]
    origin = {"injected": event.injected, "approved_plan": event.approved_plan}
    return [common | {"prompt": text} | origin]


def locate(event: Event) -> Spooled:
    """The fields that every spooled event has: whose it is, and where it was made."""
    project = event.project or settings.setting("PROJECT")
    if not (project or "").strip() and not os.path.isabs(event.cwd):
        raise InputError("cwd must be an absolute path; without one, send a project")
    for field, value in {"cwd": event.cwd, "project": project, **event.head}.items():
        if value and (len(value) > _LIMITS[field] or not _is_a_name(value)):
            raise InputError(f"{field} must be valid text of at most {_LIMITS[field]:,} characters")
    labels = event.session, event.client, event.agent_id, event.agent_type, project
    fields: Spooled = {
        name: redact((label or "")[:200]).strip() or None
        for name, label in zip(_LABELS, labels, strict=True)
    }
    if not fields["contentSessionId"]:
        raise InputError("contentSessionId is missing; send the id of the agent's session")
    if event.time is not None:
        fields["time"] = event.time
    cwd = os.path.realpath(event.cwd) if os.path.isabs(event.cwd) else event.cwd
    return fields | {"kind": event.kind, "cwd": cwd} | _checkout_fields(event, cwd)


def upgrade(event: Spooled) -> Spooled:
    """A spooled event with the `action` and `status` that version 0.2.0 did not write."""
    if "tool_name" not in event or "action" in event:
        return event
    parts = (event.get(name) for name in ("tool_input", "tool_response"))
    call = clients.read_posted_call(
        event.get("platformSource"), event["tool_name"], *parts, failed=bool(event.get("failed"))
    )
    fields = {"action": call.action, "status": call.status, "subject": call.subject}
    return event | fields | {"tool_response": call.output, "failed": call.status == clients.FAILED}


def pause_turns(*, worktree: str | None = None, session: str | None = None) -> bool:
    """Make turns that are under way due as far as they got: all, a worktree's or a session's.

    Returns whether there were any. If such a turn goes on, it is stored again, whole.
    """
    paused = False
    for turn in spool.split_turns(spool.entries())[1]:
        if session and turn[-1].session != spool.key(session):
            continue
        try:
            last = spool.read(turn[-1].name)
            fields = {field: last[field] for field in (*_LABELS, "cwd", "repository", "branch")}
        except (OSError, ValueError, LookupError, TypeError):
            continue  # a drain has just taken it, or will set it aside
        if worktree in (None, top_of(last)):
            spool.add(spool.PAUSE, fields)
            paused = True
    return paused


def _is_a_name(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def _checkout_fields(event: Event, folder: str) -> Spooled:
    """Worktree, branch and commit. `repository` finds the project once the worktree is gone."""
    top = find_top(folder) if os.path.isabs(folder) else None
    branch, commit, failed = None, None, False
    if top and len(event.head) < 2:
        try:
            branch, commit = head_at(top)
        except GitError:
            failed = "commit_sha" not in event.head
    found = {"branch": branch, "commit_sha": commit, "git_failed": failed}
    return {"worktree": top, "repository": top and common_folder(top), **found, **event.head}


def _by_checkout(event: Event, call: clients.Call, common: Spooled) -> list[Spooled]:
    """One event for each checkout that a call worked in. Nearly always, that is one."""
    from branchmem.capture.tool_calls import describe

    fields = describe(call, event, common["cwd"])
    if fields is None:
        return []
    folders, named = fields.pop("folders", []), fields.pop("named", [])
    edits = fields.pop("edits", {})
    if event.head or not os.path.isdir(common["cwd"]):
        # The sender has said where this belongs, or knows better than this machine.
        return [common | fields | {"edits": edits}]
    if not edits:
        return [_located(event, common, folders, [*fields.get("read", ()), *named]) | fields]
    groups: dict[str | None, Spooled] = {}
    for path, edit in edits.items():
        top = find_top(os.path.dirname(path))
        # A scratch file outside any repository is no part of this one's work.
        if top or not common["worktree"]:
            groups.setdefault(top, {})[path] = edit
    if len(groups) > 1:
        fields["tool_input"] = None  # it holds the other checkouts' changes too
    return [
        (_moved(event, common, top) if top else common) | fields | {"edits": group}
        for top, group in groups.items()
    ] or [common | fields]


def _located(event: Event, common: Spooled, folders: list[str], named: list[str]) -> Spooled:
    """The common fields of a call without edits, in the checkout where it worked or looked.

    A command's `elsewhere` lists the other checkouts that it ran in or named.
    """
    ran_in = [top for folder in dict.fromkeys(reversed(folders)) if (top := find_top(folder))]
    tops = dict.fromkeys([*ran_in, *filter(None, map(find_top, dict.fromkeys(named)))])
    locations = [_moved(event, common, top) for top in list(tops)[:_MOST_CHECKOUTS]]
    # A look into another repository serves the work in this one. A command acts where it runs.
    is_there = locations and (ran_in or common["repository"] in (None, locations[0]["repository"]))
    own = locations[0] if is_there else common
    others = [
        {name: location[name] for name in LOCATION} | {"ran_here": location["worktree"] in ran_in}
        for location in locations
        if location is not own
    ]
    return own | {"elsewhere": others} if folders and others else own


def _moved(event: Event, common: Spooled, path: str) -> Spooled:
    """An event's common fields, as if it were made in the checkout that holds `path`."""
    top = find_top(path)
    if top is None or top == common["worktree"]:
        return common
    there = _checkout_fields(event, top)
    project = common["project"] if there["repository"] == common["repository"] else None
    return common | there | {"cwd": top, "project": project}


def _redact_paths(event: Spooled) -> Spooled:
    return event | {
        "read": [redact(path) for path in event.get("read", ())],
        "edits": {redact(path): edit for path, edit in event.get("edits", {}).items()},
    }


def top_of(event: Spooled) -> str:
    """The worktree that an event was made in. Outside git, its folder."""
    return str(event.get("worktree") or event["cwd"])


def output_of(call: Spooled) -> str:
    """A call's output, with paths from the top of its worktree, so that it holds in any other."""
    output: str = call.get("tool_response") or ""
    if "/" not in output and "\\" not in output:
        return output
    # A past turn's paths were moved to one worktree, and its output still names its own.
    tops = top_of(call), call.get("made_in") or ""
    return folder_replacer(dict.fromkeys(tops, "."))(output)
