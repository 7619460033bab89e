"""The viewer's page, and the routes that only it needs."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from branchmem.recall.graph import Graph
from branchmem.recall.listing import Page
from branchmem.recall.viewer_checkout import ViewerCheckout
from branchmem.web.params import CheckoutParams, ReadRoute, Served, Text, api_router

router = api_router("viewer", ReadRoute)
pages = APIRouter(include_in_schema=False)

# Not from `mimetypes`, which on Windows answers what any program has put in the registry.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir()}


class Lines(CheckoutParams):
    offset: int = Field(0, ge=0, le=1_000_000, description="Lines of work to pass over.")
    limit: int = Field(8, ge=1, le=100)
    find: Text = Field("", description="Only lines with this in their name, in any case.")


class Paging(CheckoutParams):
    all: bool = Field(False, description="Include every branch of the project.")
    branch: Text = Field("", description="Stored on this branch.")
    only: Literal["", "rules", "dropped"] = Field("", description="Rules, or dropped edits.")
    after: Text = Field("", description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=1000)


class Wanted(CheckoutParams):
    project_id: int = Field(0, description="From an earlier answer, to follow a rename.")


class Version(BaseModel):
    version: str


@pages.get("/")
def index() -> Response:
    return static("index.html")


@pages.get("/static/{name}")
def static(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    return Response(_FILES[name].read_bytes(), media_type=_TYPES.get(_FILES[name].suffix))


@router.get("/graph")
def get_graph(asked: Annotated[Lines, Query()], served: Served) -> Graph:
    """The most recent lines of work: where each forked and landed, and what is recalled of it."""
    return asked.memory(served).graph(asked.offset, asked.limit, asked.find)


@router.get("/feed")
def get_feed(asked: Annotated[Paging, Query()], served: Served) -> Page:
    """Observations strictly newest first, a page at a time."""
    memory = asked.memory(served)
    return memory.page(
        asked.limit, asked.after, branch=asked.branch, all=asked.all, only=asked.only
    )


@router.get("/checkout")
def get_checkout(asked: Annotated[Wanted, Query()], served: Served) -> ViewerCheckout:
    """The checkout asked for or, where its project, clone or branch is gone, the nearest one."""
    return served.viewer_checkout(asked.project, asked.project_id, asked.cwd, asked.revision)


@router.get("/version")
def get_version(asked: Annotated[CheckoutParams, Query()], served: Served) -> Version:
    """A value that changes whenever the project's observations or its clone's refs do."""
    return Version(version=asked.memory(served).version())
