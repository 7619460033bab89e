"""Puts the routes together behind the guard."""

from __future__ import annotations

from importlib.metadata import version

from fastapi import FastAPI
from pydantic import BaseModel

from branchmem.memory import Memory
from branchmem.web import corrections, ingest, reads, viewer
from branchmem.web.failures import explain_failures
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

    # As one list. An included router is searched in layers, which takes as long as a read.
    for router in reads.router, ingest.router, corrections.router, viewer.router, viewer.pages:
        app.router.routes += router.routes

    @app.get(HEALTH)
    async def health() -> Health:
        """Whether the server is up."""
        return Health(status="ok")

    return app
