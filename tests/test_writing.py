"""Edits, rules, and corrections, which replace an observation only where they are visible."""

import pytest

from branchmem.core.errors import InputError, NotFoundError


def titles(observations):
    return [observation.title for observation in observations]


def test_main_keeps_the_old_truth_until_the_branch_lands(memory, repo):
    old = memory.store("Timeout is 5 seconds")
    repo.branch("slower")
    repo.commit("app.py")
    new = memory.store("Timeout is 30 seconds", supersedes=old.id)

    assert titles(memory.list()) == titles(memory.timeline(new.id)) == [new.title]
    assert old.title not in memory.context()
    assert str(memory.why(old.id)) == f"hidden: observation {new.id} supersedes it here"
    assert titles(memory.list(all=True)) == [new.title, old.title]

    repo.switch("main")
    assert titles(memory.list()) == [old.title]
    assert old.title in memory.context()
    repo.squash("slower")
    assert titles(memory.list()) == [new.title]


def test_only_the_end_of_a_chain_shows(memory):
    previous = None
    for title in ("first", "second", "third"):
        previous = memory.store(title, supersedes=previous).id

    assert titles(memory.list()) == ["third"]


def test_only_an_observation_of_this_project_can_be_superseded(memory):
    foreign = memory.store("elsewhere", project="other")

    for unknown in (foreign.id, 99):
        with pytest.raises(NotFoundError, match=f"no observation {unknown} to supersede"):
            memory.store("correction", supersedes=unknown)
    assert memory.list() == []


def test_a_correction_keeps_the_type_and_files_unless_it_gives_its_own(memory):
    old = memory.store("10 s", type="decision", files_read=["app.py"], files_modified=["lib.py"])
    kept = memory.store("30 s", supersedes=old.id)
    assert (kept.type, kept.files_read, kept.files_modified) == (
        "decision",
        ("app.py",),
        ("lib.py",),
    )
    own = memory.store("60 s", supersedes=kept.id, type="finding", files_read=["new.py"])
    assert (own.type, own.files_read, own.files_modified) == ("finding", ("new.py",), ())


def test_an_edit_is_searched_and_masked_like_any_text(memory):
    note = memory.store("Totals are floats", "Since the start.", files_read=["app.py"])
    edited = memory.edit(note.id, "Totals are cents <private>says Kim</private>")

    assert (edited.id, edited.narrative, edited.files_read) == (
        note.id,
        note.narrative,
        ("app.py",),
    )
    assert "Kim" not in edited.title
    assert (memory.search("floats"), titles(memory.search("cents"))) == ([], [edited.title])
    assert memory.edit(note.id, narrative="").narrative is None


def test_an_edit_needs_a_change_and_an_observation_of_this_project(memory):
    note, foreign = memory.store("Here"), memory.store("There", project="other")
    for changes in {}, {"title": " "}, {"type": ""}:
        with pytest.raises(InputError):
            memory.edit(note.id, **changes)
    with pytest.raises(NotFoundError, match="other"):
        memory.edit(foreign.id, "Mine now")


def test_a_rule_holds_on_every_branch_for_as_long_as_it_is_one(memory, repo):
    repo.branch("feature")
    repo.commit("app.py")
    memory.store("Stored", type="rule")
    edited = memory.store("Edited")
    repo.switch("main")
    assert memory.edit(edited.id, type="rule").visible

    assert titles(memory.list()) == ["Edited", "Stored"]
    assert (titles(memory.search("stored")), memory.count_hidden()) == (["Stored"], 0)
    assert not memory.edit(edited.id, type="finding").visible
    assert (titles(memory.list()), memory.count_hidden()) == (["Stored"], 1)
