"""Connects branchmem to a client, and disconnects it. Every file is checked before any changes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from branchmem.clients import CLIENTS, command, hooks
from branchmem.clients.config_files import Change, has_mark, read
from branchmem.clients.jsonc import Document
from branchmem.clients.targets import Target, target_for
from branchmem.core import saved_settings
from branchmem.core.errors import InputError
from branchmem.core.settings import setting


@dataclass(frozen=True)
class Outcome:
    """The files that changed, or would in a dry run, and what is left for the person to do."""

    changes: list[Change]
    advice: list[str]


def install(client: str, *, dry_run: bool = False) -> Outcome:
    """Add the hooks and the MCP server, or bring them up to date, and save the settings."""
    from branchmem.clients import servers

    target, launcher = target_for(client), command.launcher()
    command.check(launcher)
    line = command.for_shell([*launcher, "hook", client], powershell=target.powershell)
    before = read(target.hooks_file)
    document = Document(target.hooks_file, before)
    hooks.add(document, target, line if target.powershell else line + target.ending)
    hooked = Change(target.hooks_file, before, document.text, "hooks added")
    before = _server_text(target, hooked)
    after = servers.add(target, before, [*launcher, "mcp"])
    served = Change(target.server_file, before, after, "MCP server added")
    changes = [_saving(saved_settings.current()), hooked, served]
    advice = _advice(target, document)
    return Outcome(_carry_out(changes, dry_run), [] if dry_run else advice)


def uninstall(client: str, *, dry_run: bool = False) -> Outcome:
    """Remove what `install` added. The saved settings go with the last client."""
    from branchmem.clients import servers

    target = target_for(client)
    before = after = read(target.hooks_file)
    document = Document(target.hooks_file, before)
    if hooks.ours(document):
        hooks.remove(document)
        after = document.text
    unhooked = Change(target.hooks_file, before, after, "hooks removed")
    before = _server_text(target, unhooked)
    unserved = Change(
        target.server_file, before, servers.remove(target, before), "MCP server removed"
    )
    last = installed_clients() == [client]
    return Outcome(_carry_out([unhooked, unserved, *([_saving({})] if last else [])], dry_run), [])


def installed_clients() -> list[str]:
    """The clients that have a hook of ours. One whose settings cannot be read runs none."""
    found = []
    for client in CLIENTS:
        path = target_for(client).hooks_file
        with suppress(InputError):
            if hooks.ours(Document(path, read(path))):
                found.append(client)
    return found


def _server_text(target: Target, earlier: Change) -> str:
    return earlier.after if target.server_file == earlier.path else read(target.server_file)


def _saving(settings: dict[str, str]) -> Change:
    path = Path(saved_settings.path())
    summary = f"{', '.join(settings)} saved for agents" if settings else "saved settings removed"
    return Change(path, read(path), saved_settings.to_text(settings), summary, secret=True)


def _advice(target: Target, document: Document) -> list[str]:
    advice = [target.advice]
    advice += (
        f"The client will run no hook until you remove {obstacle} from {document.path}."
        for obstacle in _obstacles(target, document)
    )
    if setting("PROJECT"):
        advice.append("BRANCHMEM_PROJECT is not saved: it applies where the client starts with it.")
    return [*advice, "After a prompt or two, `branchmem status` shows whether events arrive."]


def _obstacles(target: Target, document: Document) -> Iterator[str]:
    if target.off_switch and document.get(target.off_switch[0]) is target.off_switch[1]:
        yield ".".join(target.off_switch[0])
    if document.has_comments and not target.takes_comments:
        yield "the comments"
    if has_mark(document.path) and not target.takes_mark:
        yield "the byte order mark"


def _carry_out(planned: list[Change], dry_run: bool) -> list[Change]:
    changes = [change for change in planned if change.after != change.before]
    if not dry_run:
        for change in changes:
            change.check()
        for change in changes:
            change.apply()
    return changes
