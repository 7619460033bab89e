"""Stores and looks as a command does: each time with a Memory of its own."""

from branchmem import Memory
from branchmem.store.write import write_observations
from tests.support import twin


def opened(place, **options):
    return Memory.open(cwd=getattr(place, "path", place), **options)


def store(place, title, **fields):
    def write():
        with opened(place) as memory:
            return memory.store(title, **fields)

    return twin.in_both(write)[0] if twin.is_kept() else write()


def record(memory, drafts):
    """The ids of drafts that are stored as they are, in one transaction."""
    project = memory.checkout.project()
    with memory.checkout.database.writing() as connection:
        ids = write_observations(connection, project.id, drafts).ids
    memory.checkout.view()
    return ids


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
