"""What is kept of a forgotten observation."""

from branchmem.core.records import Draft
from branchmem.store import forgotten
from tests.support.stories import record


def test_a_record_of_forgetting_outlives_the_project(memory):
    drafts = [Draft(title=name, uid=name, session=f"session {name}") for name in "ab"]
    first, _ = memory.show(*record(memory, drafts))
    memory.forget(first.id)
    with memory.checkout.database.reading() as connection:
        assert forgotten.among(connection, ["a", "b"]) == {"a"}
    memory.forget(whole_project=True)
    with memory.checkout.database.reading() as connection:
        assert forgotten.among(connection, ["a", "b", "c"]) == {"a", "b"}
        assert forgotten.of_session(connection, "session a") == {"a": first.created_at}
