"""Stores and looks as a command does: each time with a Memory of its own."""

from branchmem import Memory
from tests.support import twin


def opened(place, **options):
    return Memory.open(cwd=getattr(place, "path", place), **options)


def store(place, title, **fields):
    def write():
        with opened(place) as memory:
            return memory.store(title, **fields)

    return twin.in_both(write)[0] if twin.is_kept() else write()


def titles(place, **filters):
    with opened(place) as memory:
        return sorted(observation.title for observation in memory.list(None, **filters))


def sees(place, **filters):
    """The visible titles, sorted and joined. A second store, with no cache, must say the same."""
    cached, uncached = twin.in_both(lambda: titles(place, **filters))
    assert cached == uncached, f"{cached} with a cache, and {uncached} without"
    return " ".join(cached)


def why(place, observation):
    with opened(place) as memory:
        return str(memory.why(observation.id))
