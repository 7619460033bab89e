"""The parameters that say where a request reads from, and the Memory that they lead to."""

from __future__ import annotations

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, Field

from branchmem.capture.drain import drain
from branchmem.core.errors import NotFoundError
from branchmem.memory import Memory
from branchmem.visibility.vantage import Vantages

Text = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]


async def _vantages(request: Request) -> Vantages:
    found: Vantages = request.app.state.vantages
    return found


Known = Annotated[Vantages, Depends(_vantages)]


class Place(BaseModel):
    # A misspelt filter must not pass for none.
    model_config = ConfigDict(extra="forbid")

    project: Text = Field("", description="By default, that of `cwd`.")
    cwd: Text = Field("", description="By default, the project's clone or the server's folder.")
    revision: Text = Field("", description="Read as on this branch or commit, and not HEAD.")

    def memory(self, known: Vantages) -> Memory:
        place = (self.project or None, self.cwd or None, self.revision or None)
        try:
            return Memory(known.checkout(*place))
        except NotFoundError:
            # The project's first turn may still be in the spool.
            drain(known.home.database)
            return Memory(known.checkout(*place))
