"""The tools that an agent calls. Every word of their descriptions is paid for in each session."""

from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from branchmem.core.records import DEFAULT_TYPE
from branchmem.mcp import render
from branchmem.mcp.access import Access
from branchmem.mcp.roots import Folder

Limit = Annotated[int, Field(ge=1, le=50)]
Count = Annotated[int, Field(ge=0, le=25)]
Ids = Annotated[list[int], Field(min_length=1, max_length=20)]


class Tools:
    def __init__(self, access: Access) -> None:
        self._access = access

    def search(self, folder: Folder, query: str, limit: Limit = 10, file: str = "") -> str:
        """Search what earlier sessions learned on this branch and on work merged into it.
        Use it before investigating anew. `file` narrows to a file or folder."""
        with self._access.memory_in(folder) as memory:
            if found := memory.search(query, limit, file=file or None):
                return render.lines(found)
            return render.no_match(memory.count_hidden(query, file=file or None))

    def get(self, folder: Folder, ids: Ids) -> str:
        """Read observations in full, by the ids in a briefing, search or timeline."""
        with self._access.memory_in(folder) as memory:
            return render.in_full(memory.show(*ids))

    def timeline(self, folder: Folder, id: int, before: Count = 5, after: Count = 5) -> str:
        """List what happened around an observation, oldest first."""
        with self._access.memory_in(folder) as memory:
            verdict = memory.why(id)
            if not verdict.visible:
                return render.verdict(verdict)
            return render.lines(memory.timeline(id, before, after))

    def remember(
        self,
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
        with self._access.memory_in(folder) as memory:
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

    def why(self, folder: Folder, id: int) -> str:
        """Explain why an observation is visible or hidden on this branch."""
        with self._access.memory_in(folder) as memory:
            return render.verdict(memory.why(id))
