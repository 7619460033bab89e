"""Damages JSON, bytes and text at random, for the tests of every reader."""

from hypothesis import strategies as st

BREAKS = (" ", "\n", "\r", "\t", "\x0b", "\x85", "\u2028", "\0", "\udcff", '"', "\\")
ODD = [
    *(None, True, -1, 2**63, 10**400, 1e308, 1e999),
    *("", " ", "\0", "\ud800", "-h", "//", "x" * 600, "0" * 40, "0001-01-01T00:00+23:00"),
    "everywhere",
    *([], [None], ["\0"], [[]], [{}], {}, {"a": []}),
]


def made_of(*pieces):
    """Text that is mostly the words that a parser looks for."""
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=8).map("".join)


def mutated(value, chance):
    """A JSON value with one part, chosen at random, replaced or removed."""
    if not (isinstance(value, (dict, list)) and value and chance.random() < 0.85):
        return chance.choice(ODD)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    if chance.random() < 0.15:
        del value[key]
    else:
        value[key] = mutated(value[key], chance)
    return value


def garbled(data, chance):
    """Bytes that are cut short, or have a few replaced, lost or repeated."""
    start = chance.randrange(len(data))
    end = chance.choice([start + 1, start + 5, len(data)])
    other = chance.choice([b"", b"\0", b"\xff", b'"', b"\\", b"\n", b"[" * 2000, b"9" * 5000])
    return data[:start] + chance.choice([other, chance.randbytes(2), data[:9]]) + data[end:]
