"""Stores and looks as a command does: each time with a Memory of its own."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from branchmem import Memory
from branchmem.core import settings


def opened(place, **options):
    return Memory.open(cwd=getattr(place, "path", place), **options)


def store(place, title, **fields):
    with opened(place) as memory:
        return memory.store(title, **fields)


def titles(place, **narrowing):
    with opened(place) as memory:
        return sorted(observation.title for observation in memory.list(None, **narrowing))


def sees(place, **narrowing):
    """The visible titles, sorted and joined. The answer must be the same with no cache."""
    warm = titles(place, **narrowing)
    with without_cache():
        assert titles(place, **narrowing) == warm
    return " ".join(warm)


def why(place, observation):
    with opened(place) as memory:
        return str(memory.why(observation.id))


@contextmanager
def without_cache():
    cache, aside = Path(settings.home(), "cache"), Path(settings.home(), "cache-aside")
    cache.mkdir(exist_ok=True)
    cache.rename(aside)
    try:
        yield
    finally:
        shutil.rmtree(cache, ignore_errors=True)
        aside.rename(cache)
