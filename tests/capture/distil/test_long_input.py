"""A quadratic pattern would take many seconds over one of these."""

import time

import pytest

from branchmem.capture.distil import activity, lines, remarks
from branchmem.core.prose import each_sentence

READERS = {
    "aside": lines.is_aside,
    "bare": lines.bare,
    "definitions": lambda text: activity.summary(
        ["a"], [], [], [{"subject": text, "edits": {"a": []}}]
    ),
    "reason": lambda text: remarks.decided_in([{"reason": text}]),
    "sentences": lambda text: list(each_sentence(text)),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("piece", ["?", "@", "a@", "\n", "\n ", "**a b c d** No. ", "ok, "])
def test_repetitive_text_is_got_through(reader, piece):
    start = time.process_time()
    READERS[reader](f"a {piece * (60_000 // len(piece))} z")
    assert time.process_time() - start < 2
