"""Keeps the shell's settings for hooks and MCP servers, which a client may start without them.

They can hold a password, so they lie in the private home and never in a client's own files.
"""

from __future__ import annotations

import os

from branchmem.core.settings import home

_PREFIX = "BRANCHMEM_"
# The home says where the rest is. A project is meant for one folder, and a token for the worker.
_UNSAVED = ("BRANCHMEM_HOME", "BRANCHMEM_PROJECT", "BRANCHMEM_TOKEN")


def path() -> str:
    return os.path.join(home(), "agents.env")


def current() -> dict[str, str]:
    """The settings in this environment that are to be saved."""
    return {
        name: value.strip()
        for name, value in sorted(os.environ.items())
        if name.startswith(_PREFIX) and name not in _UNSAVED and value.strip()
    }


def to_text(settings: dict[str, str]) -> str:
    return "".join(f"{name}={value}\n" for name, value in settings.items())


def apply() -> None:
    """Give each saved setting to this process and its children, unless it is set already."""
    try:
        with open(path(), encoding="utf-8-sig", errors="replace") as file:
            lines = file.read().splitlines()
    except OSError:
        return  # nothing was saved, or the home is unusable, which its next user will say
    for line in lines:
        name, _, value = line.partition("=")
        if name.startswith(_PREFIX) and "\0" not in line and not os.environ.get(name, "").strip():
            os.environ[name] = value
