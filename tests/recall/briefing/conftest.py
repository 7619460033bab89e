import pytest

from branchmem.core.parts import Parts
from branchmem.core.records import Draft
from tests.support.stories import record


@pytest.fixture
def turn(memory):
    """Stores a turn as capture would, with the checkout's work, and gives its id."""

    def store(title, *, goal="Do it", files=(), lines=None, session="s1", answer=None, **parts):
        made = Parts(goal=goal, **parts)
        draft = Draft(
            type="change" if files else "finding",
            title=title,
            subtitle=made.subtitle,
            narrative=answer,
            facts=made.facts,
            files_modified=files,
            lines_written=lines,
            session=session,
            uid=f"turn:{title}",
        )
        return record(memory, [memory.checkout.anchor_here(draft)])[0]

    return store


@pytest.fixture
def bury(memory):
    """Stores many newer observations."""

    def store(count, title="Routine {}: 缓存 🛒", **fields):
        words = ("".join(chr(97 + int(digit)) for digit in str(n)) for n in range(count))
        record(memory, [Draft(title=title.format(w), uid=title + w, **fields) for w in words])

    return store
