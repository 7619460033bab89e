"""The declarative models, on both databases."""

import pytest
from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from branchmem import InputError, compute_observation_content_hash, open_engine
from branchmem.orm import AgentSession, Base, Observation, Project, visible
from branchmem.store import models

SECRET = "ghp" + "_" + "a1B2" * 9

pytestmark = pytest.mark.filterwarnings("error::sqlalchemy.exc.SAWarning")


@pytest.fixture
def session(url):
    engine = open_engine(url)
    with Session(engine) as session:
        yield session
    engine.dispose()


@pytest.fixture
def shop(memory, session):
    return session.get(Project, memory.checkout.project().id)


def titles(session, *criteria):
    return sorted(session.scalars(select(Observation.title).where(*criteria)))


def found(memory, query, **filters):
    return [hit.title for hit in memory.search(query, **filters)]


def test_the_models_are_on_the_tables_that_alembic_compares():
    assert Base.metadata is models.metadata and Observation.__table__ is models.observations


def test_relationships_lead_both_ways(memory, session):
    memory.store("A", session="s", facts=["one"])
    memory.store("B", session="s")
    first = session.get(Observation, 1)
    assert (first.project.name, first.session.name, first.facts) == ("shop", "s", ["one"])
    assert [each.title for each in first.session.observations] == ["A", "B"]
    assert first.project.observations == first.session.observations


def test_an_added_observation_is_masked_hashed_anchored_and_indexed(memory, session, shop, repo):
    repo.branch("feat")
    place = {"branch": "feat", "commit_sha": repo.commit("cart.py"), "files_read": ["cart.py"]}
    talk = AgentSession(project=shop, name="s")
    new = Observation(session=talk, title=f"Rounding uses {SECRET}", facts=[SECRET], **place)
    session.add(new)
    session.commit()
    assert SECRET not in f"{new.title} {new.facts}" and new.project is shop
    assert new.content_hash == compute_observation_content_hash("s", "feat", new.title, None)
    assert found(memory, "rounding", file="cart.py", session="s") == [new.title]
    assert found(memory, SECRET) == []
    repo.switch("main")
    assert memory.list() == []


def test_a_project_its_session_and_observations_are_added_together(memory, session):
    project = Project(name=" new ")
    talk = AgentSession(project=project, name="s")
    project.observations = [Observation(title=title, session=talk) for title in "AB"]
    session.add(project)
    session.commit()
    assert [(o.title, o.session) for o in memory.list(project="new")] == [("B", "s"), ("A", "s")]


def test_an_observation_that_was_rolled_back_can_be_added_again(memory, session, shop):
    new = Observation(project_id=shop.id, title="Rounding")
    session.add(new)
    session.flush()
    session.rollback()
    assert memory.list() == []
    session.add(new)
    session.commit()
    assert found(memory, "rounding") == ["Rounding"]


def test_a_change_is_masked_hashed_and_indexed_again(memory, session):
    stored = memory.store("Floats", files_read=["app.py"])
    changed = session.get(Observation, stored.id)
    changed.title = f"Cents {SECRET}"
    changed.files_read = ["lib.py"]
    session.flush()
    assert SECRET not in changed.title
    changed.facts.append("rounded per line")
    session.commit()
    assert changed.content_hash == compute_observation_content_hash(
        None, "main", changed.title, None
    )
    assert found(memory, "floats") == memory.list(file="app.py") == []
    assert found(memory, "rounded", file="lib.py") == [changed.title]


def test_only_a_new_commit_moves_the_anchor(memory, session, repo):
    base = repo.head
    repo.branch("feat")
    repo.edit("app.py")
    changed = session.get(Observation, memory.store("A", files_modified=["app.py"]).id)
    repo.save()
    repo.switch("main")
    changed.title = "B"
    session.commit()
    assert changed.commit_sha == base and memory.list() == []
    changed.commit_sha = repo.git("rev-parse", "main~")
    session.commit()
    assert [each.title for each in memory.list()] == ["B"]


def test_a_deleted_observation_leaves_the_index_and_its_chain_is_mended(memory, session):
    first = memory.store("Ten")
    second = memory.store("Twenty", supersedes=first.id, session="s")
    memory.store("Thirty", supersedes=second.id)
    session.delete(session.get(Observation, second.id))
    session.commit()
    assert [each.title for each in memory.list()] == ["Thirty"]
    assert found(memory, "twenty", all=True) == []
    assert session.scalar(select(func.count()).select_from(models.forgotten)) == 1


@pytest.mark.parametrize(("model", "left"), [(AgentSession, ["B"]), (Project, [])])
def test_a_session_or_project_is_deleted_with_its_observations(memory, session, model, left):
    memory.store("A", session="s")
    memory.store("B")
    session.delete(session.scalar(select(model)))
    session.commit()
    assert titles(session) == left and session.scalar(select(model)) is None


@pytest.mark.parametrize(
    "misuse",
    [
        lambda session, old: session.add(Observation(title="No project")),
        lambda session, old: session.add(Observation(project_id=old.project_id, title=" ")),
        lambda session, old: setattr(old, "title", None),
        lambda session, old: setattr(old, "content_hash", "0"),
        lambda session, old: setattr(old, "supersedes_id", old.id),
        lambda session, old: session.execute(update(Observation).values(title=SECRET)),
        lambda session, old: session.execute(insert(Observation), [{"title": SECRET}]),
        lambda session, old: session.execute(delete(Observation)),
        lambda session, old: session.query(Observation).update({"title": SECRET}),
    ],
)
def test_what_the_write_path_cannot_take_is_refused(memory, session, misuse):
    old = session.get(Observation, memory.store("A").id)
    with pytest.raises(InputError):
        misuse(session, old)
        session.commit()
    session.rollback()
    assert titles(session) == ["A"]


def test_visible_is_the_full_rule(memory, session, repo):
    old = memory.store("Superseded")
    memory.store("Decided", type="decision", supersedes=old.id)
    memory.store("Elsewhere", project="other")
    for name in ("Squashed", "Open"):
        repo.branch(name, "main")
        repo.commit(f"{name}.py")
        memory.store(name)
    repo.switch("main")
    repo.squash("Squashed")
    here = visible(session, "shop", repo.path)
    assert titles(session, here) == ["Decided", "Squashed"]
    assert titles(session, here, Observation.type == "decision") == ["Decided"]
    assert titles(session, visible(session, "unknown", repo.path)) == []


def test_visible_counts_what_the_session_has_not_committed(memory, session, shop, repo):
    repo.branch("feat")
    session.add(Observation(project=shop, title="Squashed", commit_sha=repo.commit("a.py")))
    repo.switch("main")
    assert titles(session, visible(session, shop, repo.path)) == []
    repo.squash("feat")
    assert titles(session, visible(session, shop, repo.path)) == ["Squashed"]
    session.rollback()
    repo.branch("other", "main~")
    repo.commit("b.py")
    memory.store("Open")
    repo.switch("main")
    assert memory.list() == []
