"""Times what reads a turn's text, on repetitive text of two lengths, to find quadratic patterns."""

import argparse
import sys
from functools import partial
from itertools import product
from timeit import repeat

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
PIECES = ["?", "@", "a@", "\n", "\n ", "**a b c d** No. ", "ok, "]

# Ten times the text takes ten times as long if the work is linear, and a hundred if quadratic.
_MOST_GROWTH = 30


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.long_input", description=__doc__)
    parser.add_argument("--length", type=int, default=60_000, help="of the longer text")
    length = parser.parse_args().length
    worst = 0.0
    for (name, reader), piece in product(READERS.items(), PIECES):
        texts = (f"a {piece * (each // len(piece))} z" for each in (length // 10, length))
        short, long = (min(repeat(partial(reader, text), number=1)) for text in texts)
        worst = max(worst, long / short)
        print(f"{name}, {piece!r}: {long * 1000:.2f} ms, {long / short:.1f} times a tenth of it")
    if worst > _MOST_GROWTH:
        sys.exit(f"missed: ten times the text took {worst:.0f} times as long")


if __name__ == "__main__":
    main()
