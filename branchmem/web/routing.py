"""Runs routes that block in a thread, with one trip there and back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import wraps
from inspect import iscoroutinefunction
from typing import Any

from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute


class BlockingRoute(APIRoute):
    """By itself FastAPI makes a second trip, to check the answer, which costs more than the check.

    Modules of such routes must not postpone annotations: those are read through the wrapper.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        # Including a router makes its routes again, from the endpoints that are wrapped already.
        wrapped = endpoint if iscoroutinefunction(endpoint) else _in_thread(endpoint)
        super().__init__(path, wrapped, **options)


def _in_thread(endpoint: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    @wraps(endpoint)
    async def run(**arguments: Any) -> Any:
        return await run_in_threadpool(endpoint, **arguments)

    return run
