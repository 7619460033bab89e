"""An edit changes one value, and leaves every comment and character around it."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from branchmem.clients.jsonc import Document

GAPS = ["", " ", "\n", "\n  ", "\r\n\t", ' /* "a", } */ ', " // b, ]\n", "\n  // c\n  "]
names = st.sampled_from(["a", "b", "http://x/*", 'q"\\', "é"])
values = st.recursive(
    st.none() | st.integers() | names,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=5,
)


@st.composite
def files(draw):
    """An object, and its text with spaces and comments between any two tokens."""
    value = draw(st.dictionaries(names, values, max_size=3))
    tokens = re.findall(r'"(?:\\.|[^"\\])*"|[-\w]+|\S', json.dumps(value))
    return value, "".join(draw(st.sampled_from(GAPS)) + token for token in tokens)


def document(text):
    return Document(Path("settings.json"), text)


def comments(text):
    return re.findall(r'/\* "a", } \*/|// b, ]|// c', text)


@given(files())
def test_adding_and_removing_keeps_every_value_and_comment(file):
    value, text = file
    edited = document(text)
    edited.append(("hooks", "Stop"), {"command": "x"})
    assert document(edited.text).get(()) == value | {"hooks": {"Stop": [{"command": "x"}]}}
    assert comments(edited.text) == comments(text)
    edited.remove(("hooks", "Stop", 0))
    assert document(edited.text).get(()) == value
    assert comments(edited.text) == comments(text)


@given(files(), st.data())
def test_any_member_can_be_removed(file, data):
    value, text = file
    if value:
        name = data.draw(st.sampled_from(sorted(value)))
        edited = document(text)
        edited.remove((name,))
        assert document(edited.text).get(()) == {key: value[key] for key in value if key != name}


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"a": 1}\n',
        '{\n  "a": 1\n}\n',
        '{\r\n\t"a": 1 // one\r\n}',
        '// top\n{\n    "a": [1,2] /* two */\n    // "b": 2\n}\n',
        "{\n  // nothing yet\n}\n",
    ],
)
def test_removing_what_was_added_gives_the_same_text(text):
    edited = document(text)
    edited.set(("servers", "ours"), {"args": ["mcp"]})
    edited.remove(("servers", "ours"))
    assert edited.text == text


def test_an_addition_follows_the_indentation_and_line_endings_of_the_file():
    edited = document('{\r\n\t"a": 1 // one\r\n}')
    edited.set(("b", "c"), 2)
    assert edited.text == '{\r\n\t"a": 1, // one\r\n\t"b": {\r\n\t\t"c": 2\r\n\t}\r\n}'


def test_of_two_members_with_one_name_the_one_that_counts_is_edited():
    edited = document('{"a": {"x": 1}, "a": {"x": 2}}')
    edited.set(("a", "x"), 3)
    assert edited.text == '{"a": {"x": 1}, "a": {"x": 3}}'
