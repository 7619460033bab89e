"""Finds the folder that the client works in now, since it may have moved to another worktree."""

import os
from typing import Annotated
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListRootsResult


# Resolvers are async because the SDK would hand each plain function to a thread.
async def _roots(context: Context) -> ListRoots | ListRootsResult:
    capabilities = context.client_capabilities
    has_roots = capabilities is not None and capabilities.roots is not None
    return ListRoots() if has_roots else ListRootsResult(roots=[])


async def _folder(listed: Annotated[ListRootsResult, Resolve(_roots)]) -> str:
    paths = (_path_of(str(root.uri)) for root in listed.roots)
    return next(filter(os.path.isdir, paths), None) or _own_folder()


def _own_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        raise ToolError("the folder that this server started in is gone; restart it") from None


def _path_of(uri: str) -> str:
    """Empty for a folder on another host, which only Windows has a path for."""
    _, host, path, *_ = urlsplit(uri)
    if host:
        return url2pathname(f"//{host}{path}") if os.name == "nt" else ""
    # Editors escape the colon of a drive, which Python then does not recognise.
    return url2pathname(path.replace("%3A", ":"))


# The client's first root that is a folder here, or else the server's own.
Folder = Annotated[str, Resolve(_folder)]
