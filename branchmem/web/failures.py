"""Gives every failure one shape: a status, and a line that names the cause and the cure."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from branchmem.core.errors import BranchmemError, InputError, NotFoundError
from branchmem.core.text import one_line

_MOST_NAMED = 5


class Failure(BaseModel):
    detail: str


FAILURES: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": description}
    for status, description in {
        400: "The body cannot be read.",
        401: "The token is missing or wrong.",
        403: "The Host or Origin header is foreign.",
        404: "No observation or project has that id or name.",
        413: "The body is too large.",
        422: "A field cannot be used as given.",
        503: "The store or the repository cannot be read or written just now.",
    }.items()
}


def failure(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # In ASCII, since a message may quote half of a surrogate pair.
    body = json.dumps({"detail": one_line(detail, 1000)})
    return Response(body, status, headers, "application/json")


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(BranchmemError)
    async def ours(_request: Request, error: BranchmemError) -> Response:
        if isinstance(error, NotFoundError):
            return failure(404, str(error))
        return failure(422 if isinstance(error, InputError) else 503, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(_request: Request, error: RequestValidationError) -> Response:
        return failure(422, "; ".join(map(_describe, error.errors()[:_MOST_NAMED])))


def _describe(problem: Mapping[str, Any]) -> str:
    """Never the value itself, which has not been redacted."""
    where, *path = problem["loc"]
    if problem["type"] == "json_invalid":
        return f"body: not valid JSON at character {path[0]}"
    if not path and where == "body":
        return "body: send a JSON object, with `Content-Type: application/json`"
    return f"{'.'.join(map(str, path)) or where}: {problem['msg'].removeprefix('Value error, ')}"
