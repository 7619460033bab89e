"""Finds the folder that the client works in now, since it may have moved to another worktree."""

from __future__ import annotations

import os
from collections.abc import Iterable
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp import MCPError, ServerSession, types
from pydantic import BaseModel, ValidationError

from branchmem.core.errors import InputError

# From protocol 2026-07-28 on, a server asks by replying with this, and the client calls again.
ASK_FOR_ROOTS = types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
_TIMEOUT = 3.0  # seconds


class _Roots(BaseModel):
    """The SDK's own model refuses a bare path, which some clients send."""

    roots: list[dict[str, object]]


async def roots_of(session: ServerSession, call: types.CallToolRequestParams) -> list[str] | None:
    """The client's roots: empty if it cannot list any, and None if a reply must ask for them."""
    if session.client_capabilities is None or session.client_capabilities.roots is None:
        return []
    if call.input_responses is not None:
        listed = call.input_responses.get("roots")
        return [str(root.uri) for root in getattr(listed, "roots", ())]
    if not session.can_send_request:
        return None
    try:
        answer = await session.send_request(types.ListRootsRequest(), _Roots, _TIMEOUT)
    except (MCPError, ValidationError):
        return []
    return [str(root["uri"]) for root in answer.roots]


def folder_among(roots: Iterable[str]) -> str:
    """The first root that is a folder here, or else the server's own folder."""
    try:
        return next(filter(os.path.isdir, map(_path_of, roots)), None) or os.getcwd()
    except OSError:
        raise InputError("the folder that this server started in is gone; restart it") from None


def _path_of(root: str) -> str:
    """The path that a root names. Empty for another host, which only Windows has a path for."""
    if not root.lower().startswith("file:"):
        return root if os.path.isabs(root) else ""
    _, host, path, *_ = urlsplit(root)
    if host not in ("", "localhost"):
        return url2pathname(f"//{host}{path}") if os.name == "nt" else ""
    # Editors escape the colon of a drive, which Python then does not recognise.
    return url2pathname(path.replace("%3A", ":"))
