"""Offers the tools to a client, for as long as it stays."""

import inspect
import signal
from importlib.metadata import version

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from branchmem.core.garbage import keep_collecting
from branchmem.core.text import one_line
from branchmem.mcp.access import Access
from branchmem.mcp.tools import Tools

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def serve() -> None:
    """Answer on stdin and stdout until the client closes them."""
    # The SDK would wait for stdin's next line first. A write that is cut short is rolled back.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server = build()
    keep_collecting()
    server.run("stdio")


def build() -> MCPServer[None]:
    access = Access()
    tools = Tools(access)
    server = MCPServer(
        "branchmem", version=version("branchmem"), log_level="WARNING", lifespan=access.lifespan
    )
    for tool in tools.search, tools.get, tools.timeline, tools.remember, tools.why:
        server.add_tool(
            tool,
            description=one_line(inspect.getdoc(tool) or ""),
            annotations=_ADDS if tool == tools.remember else _READS,
            structured_output=False,
        )
    return server
