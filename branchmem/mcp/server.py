"""Offers the tools to a client, for as long as it stays."""

import inspect
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import anyio
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from branchmem.core.garbage import keep_collecting
from branchmem.core.text import one_line
from branchmem.mcp.tools import Tools

# Seconds. Calls come in bursts, and between them an open session should hold no connection.
CONNECTED_FOR = 30.0

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def serve() -> None:
    """Answer on stdin and stdout until the client closes them."""
    server = build()
    keep_collecting()
    server.run("stdio")


def build() -> MCPServer[None]:
    tools = Tools()
    server = MCPServer(
        "branchmem",
        version=version("branchmem"),
        log_level="WARNING",
        lifespan=lambda _server: _disconnecting(tools),
    )
    for tool in tools.search, tools.get, tools.timeline, tools.remember, tools.why:
        server.add_tool(
            tool,
            description=one_line(inspect.getdoc(tool) or ""),
            annotations=_ADDS if tool == tools.remember else _READS,
            structured_output=False,
        )
    return server


@asynccontextmanager
async def _disconnecting(tools: Tools) -> AsyncIterator[None]:
    async def now_and_then() -> None:
        try:
            while True:
                await anyio.sleep(CONNECTED_FOR)
                await anyio.to_thread.run_sync(tools.disconnect)
        finally:
            tools.disconnect()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(now_and_then)
        yield
        tasks.cancel_scope.cancel()
