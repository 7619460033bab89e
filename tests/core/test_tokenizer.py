"""Text becomes the same words, however it was typed."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from branchmem.core.tokenizer import MAX_WORD, split


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("getUserById", "get user by id"),
        ("XMLHttpRequest OAuth2Client URLs", "xml http request oauth 2 client urls"),
        ("MAX_RETRY_COUNT src/auth/login.py", "max retry count src auth login py"),
        ("sha256 3f2a9c1 3F2A9C1", "sha 256 3f2a9c1 3f2a9c1"),
        ("v1.2.3", "v 1 2 3"),
        ("C++, C# and c", "c++ c# and c"),
        ("the user's 'quoted' don\u2019t", "the user quoted dont"),
        ("Café STRASSE Straße Łódź İstanbul", "cafe strasse strasse lodz istanbul"),
        ("\uff21\uff30\uff29\u2014\ufb01le", "api file"),
        ("修复API缓存。", "修 复 api 缓 存"),
        ("캐시를", "캐 시 를"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("ship🚀it 👍🏽 ❤\ufe0f", "ship 🚀 it 👍 ❤"),
        ("*** () --", ""),
    ],
)
def test_text_is_split_into_plain_words(text, words):
    assert split(text) == words.split()


@given(st.text())
def test_composed_and_decomposed_text_have_the_same_words(text):
    assert split(unicodedata.normalize("NFD", text)) == split(text)


@given(st.text() | st.text("aB1'\"\\%_|*: \0é数+#"))
def test_no_word_holds_what_a_database_would_read_as_syntax(text):
    for word in split(text):
        assert 0 < len(word) <= MAX_WORD
        assert not set(word) & set("'\"\\%_|*: \0")
