"""The tools that an agent calls. Every word of their descriptions is paid for in each session."""

import inspect
import os
from collections.abc import Callable
from functools import lru_cache, wraps
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated, ParamSpec
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListRootsResult, ToolAnnotations
from pydantic import Field

from branchmem.core.errors import BranchmemError
from branchmem.core.records import DEFAULT_TYPE
from branchmem.core.text import one_line
from branchmem.mcp import render

if TYPE_CHECKING:
    from branchmem.memory import Memory

Arguments = ParamSpec("Arguments")

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def _roots(context: Context) -> ListRoots | ListRootsResult:
    capabilities = context.client_capabilities
    has_roots = capabilities is not None and capabilities.roots is not None
    return ListRoots() if has_roots else ListRootsResult(roots=[])


def _folder(listed: Annotated[ListRootsResult, Resolve(_roots)]) -> str:
    """Where the client works now, since it may have moved to another worktree. Else where we do."""
    urls = (urlsplit(str(root.uri)) for root in listed.roots)
    paths = (url2pathname(f"//{url.netloc}{url.path}" if url.netloc else url.path) for url in urls)
    return next(filter(os.path.isdir, paths), os.getcwd())


Folder = Annotated[str, Resolve(_folder)]
Count = Annotated[int, Field(ge=0, le=25)]


def search(
    folder: Folder, query: str, limit: Annotated[int, Field(ge=1, le=50)] = 10, file: str = ""
) -> str:
    """Search what earlier sessions learned on this branch and on work merged into it.
    Use it before investigating anew. `file` narrows to a file or folder."""
    with _open_memory(folder) as memory:
        found = memory.search(query, limit, file=file or None)
        return render.hits(found, 0 if found else memory.count_hidden(query, file=file or None))


def get(folder: Folder, ids: Annotated[list[int], Field(min_length=1, max_length=20)]) -> str:
    """Read observations in full, by the ids in a briefing, search or timeline."""
    with _open_memory(folder) as memory:
        return render.in_full(memory.show(*ids))


def timeline(folder: Folder, id: int, before: Count = 5, after: Count = 5) -> str:
    """List what happened around an observation, oldest first."""
    with _open_memory(folder) as memory:
        verdict = memory.why(id)
        if not verdict.visible:
            return f"#{id} is {verdict}"
        return render.lines(memory.timeline(id, before, after))


def remember(
    context: Context,
    folder: Folder,
    title: str,
    narrative: str = "",
    type: str = DEFAULT_TYPE,
    files_read: tuple[str, ...] = (),
    files_modified: tuple[str, ...] = (),
    supersedes: int | None = None,
) -> str:
    """Save a finding, decision or gotcha for later sessions; it follows this branch's work.
    `title` states it in a line. `supersedes` is the id of an observation that it corrects."""
    client = context.session.client_params
    with _open_memory(folder) as memory:
        stored = memory.store(
            title,
            narrative,
            type=type,
            files_read=files_read,
            files_modified=files_modified,
            supersedes=supersedes,
            agent=client.client_info.name if client else None,
        )
    return f"Remembered as #{stored.id}."


def why(folder: Folder, id: int) -> str:
    """Explain why an observation is visible or hidden on this branch."""
    with _open_memory(folder) as memory:
        return f"#{id} is {memory.why(id)}"


def build() -> MCPServer:
    server = MCPServer("branchmem", version=version("branchmem"), log_level="WARNING")
    tools: list[Callable[..., str]] = [search, get, timeline, remember, why]
    for tool in tools:
        server.add_tool(
            _explaining(tool),
            description=one_line(inspect.getdoc(tool) or ""),
            annotations=_ADDS if tool is remember else _READS,
            structured_output=False,
        )
    return server


def serve() -> None:
    """Answer on stdin and stdout until the client closes them."""
    build().run("stdio")


@lru_cache(maxsize=4)
def _open_memory(folder: str) -> "Memory":
    """Kept for its verdicts and compiled queries. Each call still closes its connections."""
    # Imported on the first call: a client waits for the list of tools as it starts.
    from branchmem.memory import Memory

    return Memory.open(cwd=folder)


def _explaining(tool: Callable[Arguments, str]) -> Callable[Arguments, str]:
    """Our errors name their cure, so the model gets to read them."""

    @wraps(tool)
    def explained(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> str:
        try:
            return tool(*arguments, **keywords)
        except BranchmemError as error:
            raise ToolError(one_line(str(error), 1000)) from error

    return explained
