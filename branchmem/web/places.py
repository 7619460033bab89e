"""The parameters that say where a request reads from, and the Memory that they lead to."""

from __future__ import annotations

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, Field

from branchmem.memory import Memory

Text = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]


async def _served(request: Request) -> Memory:
    memory: Memory = request.app.state.memory
    return memory


Served = Annotated[Memory, Depends(_served)]


class Place(BaseModel):
    # A misspelt filter must not pass for none.
    model_config = ConfigDict(extra="forbid")

    project: Text = Field("", description="By default, that of `cwd`.")
    cwd: Text = Field("", description="By default, the project's clone or the server's folder.")
    revision: Text = Field("", description="Read as on this branch or commit, and not HEAD.")

    def memory(self, served: Memory) -> Memory:
        return served.seen_from(self.project or None, self.cwd or None, self.revision or None)
