"""An edit is known by its lines, whatever a formatter does to them."""

import zlib

import pytest

from branchmem.core.edits import Edit, line_hashes, loose_hash

BEFORE = "import os\n\ndef main():\n    run()\n"
LINE = "total = add(order, 'net', rate=0.2)"
EDIT = Edit.between(BEFORE, f"{BEFORE}    {LINE}\n")


@pytest.mark.parametrize(
    ("text", "is_found"),
    [
        (f"\t{LINE}\r", True),
        ('total=add( order,"net",rate = 0.2 );', True),
        ("total = add(\n  order,\n  'net',\n  rate=0.2,\n)", True),
        ("total = add(order, 'net', rate=0.3)", False),
        ("total += add(order, 'net', rate=0.2)", False),
    ],
)
def test_a_line_is_found_in_another_layout_and_not_with_another_meaning(text, is_found):
    assert bool(EDIT.found_in(Edit.to_search(BEFORE, f"{BEFORE}{text}\n"))) == is_found


def test_a_change_of_layout_alone_is_told_from_what_it_replaced():
    edit = Edit.between("x = (a + b) * c", "x = a + b * c")
    assert edit.added <= line_hashes("x = a + b * c")
    assert edit.added.isdisjoint(line_hashes("x = (a + b) * c"))


def test_a_line_that_was_there_already_is_found_only_where_it_is_added_again():
    edit = Edit.between(BEFORE, f"{BEFORE}run()\n")
    assert edit.found_in(Edit.to_search(BEFORE, f"run()\n{BEFORE}"))
    assert not edit.found_in(Edit.to_search(BEFORE, f"{BEFORE}stop()\n"))


def test_an_edit_that_was_stored_with_exact_hashes_is_found():
    stored = Edit(frozenset({zlib.crc32(LINE.encode())}))
    assert stored.found_in(Edit.to_search(BEFORE, f"{BEFORE}    {LINE}\n"))


def test_a_line_with_a_secret_leaves_no_hash():
    secret = "DB_PASSWORD=" + "Qv7hunter2x"
    for before, after in (("a\n", f"a\n{secret}\nb = 1\n"), (f"{secret}\n", f"{secret}\nb = 1\n")):
        edit = Edit.to_store(before, after)
        assert edit.added == {loose_hash("b = 1")}
        assert line_hashes(secret).isdisjoint(edit.context)
