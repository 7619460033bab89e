"""Reads a point in time as people type it."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta, timezone

from branchmem.core.errors import InputError
from branchmem.core.records import in_utc

_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "y": 365}


def moment(value: datetime | date | str, *, end_of_day: bool = False) -> datetime:
    """An ISO 8601 date or time, local unless it has a zone, or an age such as "30d"."""
    text = str(value).strip()
    try:
        if isinstance(value, datetime):
            return in_utc(value)
        if age := re.fullmatch(r"(\d+) ?([hdwy])", text.lower()):
            return datetime.now(timezone.utc) - timedelta(days=int(age[1]) * _DAYS_IN[age[2]])
        parsed = datetime.fromisoformat(re.sub("[zZ]$", "+00:00", text))
        if end_of_day and len(text) <= len("YYYY-MM-DD"):
            parsed += timedelta(days=1)
        return parsed.astimezone(timezone.utc)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"{text[:60]!r} is not a time; write it like 2027-01-31, 2027-01-31T09:30 or 30d"
        ) from None
