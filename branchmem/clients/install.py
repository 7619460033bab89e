"""Connects branchmem to a client, and disconnects it. Every file is checked before any changes."""

from __future__ import annotations

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from branchmem.clients import NAMES, named
from branchmem.clients.config_files import FileChange, read
from branchmem.clients.hook_files import LAUNCH, Hooks
from branchmem.core import settings
from branchmem.core.errors import InputError
from branchmem.core.process import python


@dataclass(frozen=True)
class Outcome:
    """The files that changed, or would in a dry run, and what is left for the person to do."""

    changes: list[FileChange]
    advice: list[str]


def install(*names: str, dry_run: bool = False) -> Outcome:
    """Add the hooks and the MCP server, or bring them up to date, and save the settings."""
    words = launcher()
    if subprocess.run([*words, "--version"], capture_output=True).returncode:
        raise InputError(
            f"{words[0]} cannot start branchmem on its own; install it with "
            "`uv tool install` or pipx, or in a virtual environment, and run this again"
        )
    planned = [_saving(settings.to_save())]
    advice: list[str] = []
    for client in map(named, names):
        hooks, server = client.hooks(), client.server()
        before = read(path := Path(hooks.path))
        after = hooks.add(before, [*words, "hook", client.name])
        hooked = FileChange(path, before, after, "hooks added")
        before = _text_after(hooked, path := Path(server.path))
        served = FileChange(path, before, server.add(before, [*words, "mcp"]), "MCP server added")
        planned += hooked, served
        advice += client.advice, *_obstacles(hooks, hooked.after)
    if settings.setting("PROJECT"):
        advice.append("BRANCHMEM_PROJECT is not saved: it applies where the client starts with it.")
    advice.append("After a prompt or two, `branchmem status` shows whether events arrive.")
    return Outcome(_apply(planned, dry_run), [] if dry_run else advice)


def uninstall(*names: str, dry_run: bool = False) -> Outcome:
    """Remove the hooks and the MCP server. The saved settings go with the last client."""
    planned: list[FileChange] = []
    for client in map(named, names):
        hooks, server = client.hooks(), client.server()
        before = read(path := Path(hooks.path))
        unhooked = FileChange(path, before, hooks.remove(before), "hooks removed")
        before = _text_after(unhooked, path := Path(server.path))
        planned += unhooked, FileChange(path, before, server.remove(before), "MCP server removed")
    if (installed := installed_clients()) and installed.keys() <= set(names):
        planned.append(_saving({}))
    return Outcome(_apply(planned, dry_run), [])


def launcher() -> list[str]:
    """The words that stand for `branchmem`, whatever a client's PATH and working folder."""
    moved = settings.setting("HOME") or os.environ.get("XDG_DATA_HOME")
    return [*python(LAUNCH), *(["--home", settings.home()] if moved else [])]


def found_clients() -> list[str]:
    """The clients on this machine: those with a settings folder, or a program on the PATH."""
    found = [
        client.name
        for client in map(named, NAMES)
        if os.path.isdir(client.folder())
        or any(map(shutil.which, client.programs or [client.name]))
    ]
    if not found:
        raise InputError(f"no coding agent was found here; name one of {', '.join(NAMES)}")
    return found


def installed_clients() -> dict[str, list[str]]:
    """The clients that have hooks of ours, each with what keeps those from running."""
    found = {}
    for client in NAMES:
        hooks = named(client).hooks()
        # A client runs no hook from settings that cannot be read.
        with suppress(InputError):
            text = read(Path(hooks.path))
            if programs := hooks.programs(text):
                found[client] = _obstacles(hooks, text) + [
                    f"the hooks for {client} run {program}, which is gone; "
                    f"run `branchmem install {client}`"
                    for program in sorted(set(programs))
                    if os.path.isabs(program) and not shutil.which(program)
                ]
    return found


def _obstacles(hooks: Hooks, text: str) -> list[str]:
    return [
        f"No hook will run until you remove {obstacle} from {hooks.path}."
        for obstacle in hooks.obstacles(text)
    ]


def _text_after(earlier: FileChange, path: Path) -> str:
    """The text of a file once an earlier change, perhaps to the same one, is made."""
    return earlier.after if path == earlier.path else read(path)


def _saving(values: dict[str, str]) -> FileChange:
    path = Path(settings.saved_path())
    summary = f"{', '.join(values)} saved" if values else "saved settings removed"
    return FileChange(path, read(path), settings.as_saved(values), summary, secret=True)


def _apply(planned: list[FileChange], dry_run: bool) -> list[FileChange]:
    changes = [change for change in planned if change.after != change.before]
    if not dry_run:
        for change in changes:
            change.check()
        for change in changes:
            change.apply()
    return changes
