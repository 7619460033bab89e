"""Gives each call a Memory, and holds connections to the store only while calls come."""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

import anyio

if TYPE_CHECKING:
    from branchmem.memory import Memory

# Seconds. Calls come in bursts, and between them an open session should hold no connection.
CONNECTED_FOR = 30.0


class Access:
    """Opens the store on the first call, since a client waits for the list of tools to start."""

    def __init__(self) -> None:
        self._opened: Memory | None = None
        self._calls = 0  # under way
        self._lock = threading.Lock()

    @contextmanager
    def memory_in(self, folder: str) -> Iterator[Memory]:
        """The store as seen from `folder`, for the length of one call."""
        from branchmem.memory import Memory

        try:
            with self._lock:
                self._calls += 1
                self._opened = self._opened or Memory.open(cwd=folder)
            yield self._opened.seen_from(cwd=folder)
        finally:
            with self._lock:
                self._calls -= 1

    @asynccontextmanager
    async def lifespan(self, _server: object) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._keep_disconnecting)
            yield
            tasks.cancel_scope.cancel()
        self._disconnect()

    async def _keep_disconnecting(self) -> None:
        while True:
            await anyio.sleep(CONNECTED_FOR)
            await anyio.to_thread.run_sync(self._disconnect)

    def _disconnect(self) -> None:
        """The next call connects again, and still has the verdicts and compiled queries."""
        with self._lock:
            # A connection in use would outlive the close, where no later one finds it.
            if self._opened and not self._calls:
                self._opened.close()
