"""What routes share: their parameters, and how a read is handed to a thread."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, get_origin, get_type_hints

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from branchmem.memory import Memory
from branchmem.web.failures import FAILURES

Text = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]

_ID = TypeAdapter(int)
# As many as FastAPI would use. The default, a few, could all be waiting for one slow survey.
_threads = ThreadPoolExecutor(40)


async def _served(request: Request) -> Memory:
    memory: Memory = request.app.state.memory
    return memory


Served = Annotated[Memory, Depends(_served)]


class CheckoutParams(BaseModel):
    """The checkout that a request is answered from."""

    # A misspelt filter must not pass for none.
    model_config = ConfigDict(extra="forbid")

    project: Text = Field("", description="By default, that of `cwd`.")
    cwd: Text = Field("", description="By default, the project's clone or the server's folder.")
    revision: Text = Field("", description="Read as on this branch or commit, and not HEAD.")

    def memory(self, served: Memory) -> Memory:
        return served.seen_from(self.project or None, self.cwd or None, self.revision or None)


def api_router(tag: str, route_class: type[APIRoute] = APIRoute) -> APIRouter:
    """A router for routes under /api, which the description lists under `tag`."""
    return APIRouter(
        prefix="/api",
        tags=[tag],
        route_class=route_class,
        # The guard checks the token. This only tells the description so.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses=FAILURES,
        generate_unique_id_function=lambda route: route.name,
    )


class ReadRoute(APIRoute):
    """A route that takes `served`, a model of the query as `asked`, and perhaps an `id`.

    FastAPI describes it, but inspects each field anew for every request, which takes longer than
    most reads do.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        hints = get_type_hints(self.endpoint)
        model: type[BaseModel] = hints["asked"]
        lists = [
            name for name, it in model.model_fields.items() if get_origin(it.annotation) is list
        ]
        answers = TypeAdapter(hints["return"])

        def answer(arguments: dict[str, Any]) -> bytes:
            return answers.dump_json(self.endpoint(**arguments))

        async def handle(request: Request) -> Response:
            query = request.query_params
            given = {name: query.getlist(name) if name in lists else query[name] for name in query}
            arguments = {"served": request.app.state.memory}
            arguments["asked"] = _checked(model.model_validate, given, "query")
            if "id" in hints:
                arguments["id"] = _checked(_ID.validate_python, request.path_params["id"], "id")
            body = await asyncio.get_running_loop().run_in_executor(_threads, answer, arguments)
            return Response(body, media_type="application/json")

        return handle


def _checked(validate: Callable[[Any], Any], value: object, part: str) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        problems = [{**problem, "loc": (part, *problem["loc"])} for problem in error.errors()]
        raise RequestValidationError(problems) from None
