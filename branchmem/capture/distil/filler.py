"""Recognises the turns that would only crowd others out: errands in git, and recaps."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from branchmem.capture.distil.pieces import net_edits
from branchmem.clients import FAILED
from branchmem.core.words import subjects_in

if TYPE_CHECKING:
    from collections.abc import Sequence

    from branchmem.capture.spool import Event

_ERRAND = re.compile(
    r"\b(?:git(?: -[Cc] \S+)* (?:commit|push|pull|switch|checkout|merge|rebase|tag|stash)"
    r"|git branch -[dD]|(?:pr|mr) (?:create|edit|merge|ready|close))\b"
)
_ASKS_FOR_ERRAND = re.compile(
    r"(?i)\b(?:comm?it|push|pull|pr|mr|merge|rebase|am+end|ship|switch|check ?out|branch|back to)"
)
_ASKS_FOR_MORE = re.compile(
    r"(?i)\b(?:why|how|what|which|review|explain|debug|revert|investigate)\b"
)
_RECAP = re.compile(
    r"(?i)\bwhere (?:were|are|was|did) (?:we|i|you)(?: (?:at|leave|left|stop|get to)\b|\W*$)"
    r"|\bwhat (?:were|was|have|did|had) (?:we|i|you) (?:been )?(?:do|doing|done|work(?:ing|ed)? on)"
    r"(?: (?:last|so far|yesterday|before|recently|earlier|here|today|on this|in this)\b|\W*$)"
    r"|\b(?:catch me up|bring me up to (?:speed|date)|what do you (?:remember|recall)|recap)\b"
    r"|\bremind me (?:what|where) (?:we|i)\b"
)
# In characters. An answer to an errand that is longer has something else to say.
_RECEIPT = 700
_BRIEF = 200
_AGREEMENT = 40


def is_errand(request: str, answer: str, calls: Sequence[Event]) -> bool:
    """True if a turn only committed, pushed, opened a pull request or moved between branches."""
    errands = [call for call in calls if _ERRAND.search(call.get("command", ""))]
    if not errands or errands[-1].get("status") == FAILED or _ASKS_FOR_MORE.search(request):
        return False
    if net_edits(calls) or any(call.get("undone") for call in calls):
        return False
    is_receipt = len(answer) <= _RECEIPT and not any(call.get("read") for call in calls)
    if not _ASKS_FOR_ERRAND.search(request):
        return is_receipt and bool(answer) and not subjects_in(request)
    # To write a commit's message, an agent reads the work and sums it up again.
    return _is_brief(request) and (is_receipt or any(call.get("commits") for call in calls))


def is_recap(request: str) -> bool:
    """True for "where were we?" and the like, whose answer repeats what is known."""
    return _is_brief(request) and bool(_RECAP.search(request))


def is_agreement(request: str) -> bool:
    """True for "yes, do 1" and the like, which name nothing themselves."""
    return len(request) <= _AGREEMENT and not subjects_in(request) and "://" not in request


def holds_only(rules: Sequence[str], request: str) -> bool:
    """True if a request gives these rules and says nothing else."""
    for rule in rules:
        request = request.replace(rule, "")
    return bool(rules) and len(subjects_in(request)) < 2


def _is_brief(request: str) -> bool:
    return len(request) <= _BRIEF and len(subjects_in(request)) <= 4
