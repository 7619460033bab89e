"""Memory for coding agents that follows git.

Names load on first use, because the capture hook imports this package and must start fast.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.api import *  # noqa: F403


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "__all__" or not name.startswith("_"):
        return getattr(import_module("branchmem.api"), name)
    raise AttributeError(name)
