"""Routes that mirror the reads of Memory."""

from typing import Annotated, cast

from fastapi import Query
from pydantic import BaseModel, Field, model_validator

from branchmem.core.records import Branch, Hit, Observation, Project, Verdict
from branchmem.recall.filters import ReadOptions
from branchmem.status import Status
from branchmem.web.params import CheckoutParams, ReadRoute, Served, Text, api_router

router = api_router("recall", ReadRoute)

MAX_LIMIT = 10_000
Limit = Annotated[int, Field(ge=0, le=MAX_LIMIT)]
Texts = Annotated[list[Text], Field(max_length=100)]


class Read(CheckoutParams):
    all: bool = Field(False, description="Include every branch of the project.")
    ancestry_only: bool = Field(False, description="Judge by commit ancestry alone.")
    branch: Texts = Field([], description="Stored on one of these branches.")
    commit: Texts = Field([], description="Stored at or landed by one of these commits, or #42.")
    type: Texts = Field([], description="Of one of these types.")
    file: Texts = Field([], description="About one of these files, folders or path:line.")
    session: Texts = Field([], description="From one of these sessions.")
    since: Text = Field("", description="From a date, a time or an age such as 7d.")
    until: Text = Field("", description="Up to a date, a time or an age.")

    @property
    def options(self) -> ReadOptions:
        given = self.model_fields_set & ReadOptions.__optional_keys__ - {"project"}
        return cast(ReadOptions, {name: getattr(self, name) for name in given})


class Listing(Read):
    limit: Limit = 20


class Search(Read):
    query: Text = Field("", description="Optional with `file` or `commit`.")
    limit: Limit = 10

    @model_validator(mode="after")
    def _asks_something(self) -> "Search":
        if not ("query" in self.model_fields_set or self.file or self.commit):
            raise ValueError("say what to look for: a query, a file or a commit")
        return self


class Counting(Read):
    query: Text = Field("", description="Count the matches of a search, and not a list.")


class Around(Read):
    before: Limit = 5
    after: Limit = 5


class Budgeted(Read):
    budget: int = Field(4_000, ge=0, le=1_000_000, description="In bytes.")


class Nothing(BaseModel):
    pass


class Briefing(BaseModel):
    briefing: str


class Hidden(BaseModel):
    hidden: int
    where: str


@router.get("/observations")
def list_observations(asked: Annotated[Listing, Query()], served: Served) -> list[Observation]:
    """The newest observations that belong to a checkout."""
    return asked.memory(served).list(asked.limit, **asked.options)


@router.get("/observations/{id}")
def show(id: int, asked: Annotated[CheckoutParams, Query()], served: Served) -> Observation:
    """An observation, even a hidden one, with its verdict."""
    return asked.memory(served).show(id)[0]


@router.get("/observations/{id}/why")
def why(id: int, asked: Annotated[CheckoutParams, Query()], served: Served) -> Verdict:
    """Whether an observation is visible, and the evidence."""
    return asked.memory(served).why(id)


@router.get("/observations/{id}/timeline")
def timeline(id: int, asked: Annotated[Around, Query()], served: Served) -> list[Observation]:
    """An observation among its visible neighbours in time, oldest first."""
    return asked.memory(served).timeline(id, asked.before, asked.after, **asked.options)


@router.get("/search")
def search(asked: Annotated[Search, Query()], served: Served) -> list[Hit]:
    """The visible observations that best answer a query."""
    return asked.memory(served).search(asked.query, asked.limit, **asked.options)


@router.get("/hidden")
def count_hidden(asked: Annotated[Counting, Query()], served: Served) -> Hidden:
    """How many more a list or a search would find with `all`, and where their work is."""
    memory = asked.memory(served)
    hidden = memory.count_hidden(asked.query or None, **asked.options)
    return Hidden(hidden=hidden, where=memory.hidden_where(**asked.options))


@router.get("/context")
def context(asked: Annotated[Budgeted, Query()], served: Served) -> Briefing:
    """The briefing: what an agent should know on starting in a checkout."""
    return Briefing(briefing=asked.memory(served).context(asked.budget, **asked.options))


@router.get("/branches")
def branches(asked: Annotated[CheckoutParams, Query()], served: Served) -> list[Branch]:
    """Each line of work that holds observations, with its count and state."""
    return asked.memory(served).branches()


@router.get("/projects")
def projects(asked: Annotated[Nothing, Query()], served: Served) -> list[Project]:
    """Every project in the store, with its clones on this machine."""
    return served.projects()


@router.get("/status")
def status(asked: Annotated[CheckoutParams, Query()], served: Served) -> Status:
    """The state of the store and a checkout, and any problem with its cure."""
    return asked.memory(served).status()
