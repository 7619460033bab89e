"""Puts the routes together behind the guard."""

from __future__ import annotations

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from branchmem.memory import Memory
from branchmem.web import corrections, ingest, reads, viewer
from branchmem.web.failures import FAILURES, explain_failures
from branchmem.web.guard import HEALTH, Guard


class Health(BaseModel):
    status: str


def create_app(memory: Memory, token: str) -> FastAPI:
    """Requests that name no checkout are answered from `memory`'s checkout."""
    app = FastAPI(
        title="branchmem",
        summary="Memory for coding agents that follows git.",
        version=version("branchmem"),
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.memory = memory
    app.add_middleware(Guard, token=token)
    explain_failures(app)

    # The guard checks the token. This only tells the description so.
    bearer = Depends(HTTPBearer(auto_error=False))
    for module in ingest, reads, corrections, viewer:
        app.include_router(module.router, dependencies=[bearer], responses=FAILURES)

    @app.get(HEALTH)
    async def health() -> Health:
        """Whether the server is up."""
        return Health(status="ok")

    return app
