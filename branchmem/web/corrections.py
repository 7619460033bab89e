"""Routes by which a person overrules a verdict, or edits or erases observations."""

from typing import Annotated

from pydantic import BaseModel, Field, StrictInt

from branchmem.core.records import Observation
from branchmem.forget import Forgotten
from branchmem.web.params import CheckoutParams, Served, Text, api_router

router = api_router("correct")

Ids = Annotated[list[StrictInt], Field(max_length=10_000)]


class Choice(CheckoutParams):
    ids: Ids = Field([])
    branch: Text | None = Field(None, description="All that was stored on this branch.")


class Promotion(Choice):
    commit: Text | None = Field(None, description="By default `revision`, or else HEAD.")
    everywhere: bool = False


class Erasure(CheckoutParams):
    ids: Ids = Field(min_length=1)


class Edit(CheckoutParams):
    id: StrictInt
    title: str | None = None
    narrative: str | None = None
    type: Text | None = None


class Changed(BaseModel):
    ids: list[int]


@router.post("/promote")
def promote(asked: Promotion, served: Served) -> Changed:
    """Make observations visible from a commit on, or everywhere."""
    ids = asked.memory(served).promote(
        *asked.ids, branch=asked.branch, commit=asked.commit, everywhere=asked.everywhere
    )
    return Changed(ids=ids)


@router.post("/undo-promotion")
def undo_promotion(asked: Choice, served: Served) -> Changed:
    """Leave the verdict on observations to the evidence again."""
    return Changed(ids=asked.memory(served).undo_promotion(*asked.ids, branch=asked.branch))


@router.post("/edit")
def edit(asked: Edit, served: Served) -> Observation:
    """Give an observation a new title, narrative or type."""
    return asked.memory(served).edit(asked.id, asked.title, asked.narrative, type=asked.type)


@router.post("/forget")
def forget(asked: Erasure, served: Served) -> Forgotten:
    """Erase observations from the store and every file that we keep."""
    return asked.memory(served).forget(*asked.ids)
