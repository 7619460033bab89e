"""How much of an edit a change has, on texts alone."""

import pytest

from branchmem.core.edits import Edit
from branchmem.visibility.anchors import matching

BEFORE = "import os\nrun()\n"


def text(numbers):
    return "".join(f"step({number})\n" for number in numbers)


def added(numbers, before=BEFORE):
    return Edit.between(before, before + text(numbers))


TEN = {"app.py": added(range(10))}


@pytest.mark.parametrize(("lines", "is_enough", "is_copy"), [(4, 0, 0), (5, 1, 0), (8, 1, 1)])
def test_half_of_the_lines_are_enough_and_four_fifths_are_a_copy(lines, is_enough, is_copy):
    change = {"app.py": added(range(lines))}
    assert matching.is_enough(matching.found_lines(TEN, change), TEN) == is_enough
    assert matching.is_copy(TEN, change) == is_copy


@pytest.mark.parametrize(("lines", "found"), [(7, 0), (8, 8)])
def test_a_restored_file_has_nearly_all_of_the_lines_or_none(lines, found):
    change = {"app.py": added(range(lines))}
    assert len(matching.found_lines(TEN, change, {"app.py"})) == found


@pytest.mark.parametrize(("lines", "found"), [(4, 0), (5, 5)])
def test_only_a_distinctive_edit_is_found_in_another_file_and_is_no_copy_there(lines, found):
    edits, change = {"app.py": added(range(lines))}, {"lib.py": added(range(lines))}
    assert len(matching.found_lines(edits, change)) == found
    assert not matching.is_copy(edits, change)


def test_an_edit_without_known_lines_has_no_copy():
    assert not matching.is_copy({"logo.png": Edit()}, {"logo.png": Edit()})


def test_a_rework_keeps_a_third_of_a_long_edit_and_only_the_place_of_a_short_one():
    assert matching.is_reworked(TEN["app.py"], added(range(4)))
    assert not matching.is_reworked(TEN["app.py"], added(range(3)))
    assert matching.is_reworked(added(range(4)), added([99]))
    assert not matching.is_reworked(added(range(4)), Edit.between(BEFORE, text([0]) + BEFORE))


@pytest.mark.parametrize(
    ("step", "sequel"),
    [
        (("x = 1", "x = 2"), None),
        (("cache = Redis()", "cache = {}"), Edit.between("cache = None", "cache = {}")),
        (("cache = Redis()", "cache = None"), Edit()),
        (("cache = None", "cache = {}"), Edit()),
    ],
    ids=["elsewhere", "built on", "undone", "begun again"],
)
def test_a_later_edit_tells_what_became_of_an_earlier_one(step, sequel):
    edit = Edit.between("cache = None", "cache = Redis()")
    assert matching.sequel(edit, [Edit.between(*step)]) == sequel
