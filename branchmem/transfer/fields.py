"""Takes typed fields out of a JSON object, or says which one is wrong."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

from branchmem.core.errors import InputError
from branchmem.core.records import in_utc

Fields = Mapping[str, Any]

# As seconds this is the year 5138, and as milliseconds 1973.
_MILLISECONDS_FROM = 10**11
# Python 3.10 reads only 3 or 6 decimals, and a zone only as +HH:MM.
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:[.,](\d+))? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?)?",
    re.IGNORECASE,
)


def text(fields: Fields, name: str) -> str | None:
    value = fields.get(name)
    if value is None or isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    raise InputError(f'"{name}" is not text; put it in double quotes')


def texts(fields: Fields, name: str) -> Sequence[str]:
    """A list of texts. One that stands alone is a list of one."""
    value = fields.get(name)
    if value is None:
        return ()
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        for item in value:
            if not isinstance(item, str):
                break
        else:
            return value
    raise InputError(f'"{name}" is not a list of texts; write it like ["one", "two"]')


def row_id(fields: Fields, name: str) -> int | None:
    """An id such as we give out. Other programs' ids, which are of any kind, mean nothing here."""
    value = fields.get(name)
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        value = int(value)
    return value if type(value) is int and 0 < value < 2**31 else None


def timestamp(fields: Fields, name: str) -> datetime | None:
    """ISO 8601, in UTC unless it has a zone, or seconds or milliseconds since the epoch."""
    value = fields.get(name)
    if value is None or value == "":
        return None
    try:
        if type(value) in (int, float):
            seconds = value / 1000 if value >= _MILLISECONDS_FROM else value
            return datetime.fromtimestamp(seconds, timezone.utc)
        if isinstance(value, str) and (found := _TIME.fullmatch(value.strip())):
            day, clock, second, decimals, hours, minutes = found.groups()
            time = f"{clock or '00:00'}{second or ':00'}.{decimals or '':0<6.6}"
            return in_utc(datetime.fromisoformat(f"{day}T{time}{hours or '+00'}:{minutes or '00'}"))
    except (ValueError, OverflowError, OSError):
        pass
    raise InputError(f'"{name}" is {value!r:.60}, not a time; write it like "2027-01-31T09:30:00Z"')
