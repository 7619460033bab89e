"""Tells the person's own rules, which an agent is to follow, from those that others gave.

Names in `sync` are not signed. So a rule that came that way is the person's only if it has their
name and they have confirmed its words here.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from branchmem.checkout import Checkout
from branchmem.core.records import Observation
from branchmem.git.commits import names_of
from branchmem.store import sharing


class Rules(NamedTuple):
    own: list[Observation]
    others: list[Observation]
    # For each of the others that has the person's name, how to confirm it.
    advice: list[str]


def by_author(checkout: Checkout, newest_first: Sequence[Observation]) -> Rules:
    """The rules without repeats. Of several with one title, the person's own is kept."""
    unconfirmed = {rule.id for rule in newest_first if rule.writer}
    if unconfirmed:
        with checkout.database.reading() as connection:
            unconfirmed -= sharing.confirmed(connection, unconfirmed)

    def is_own(rule: Observation) -> bool:
        return rule.id not in unconfirmed and _has_own_name(rule, checkout)

    by_title: dict[str, Observation] = {}
    for rule in sorted(newest_first, key=is_own, reverse=True):
        by_title.setdefault(folded(rule.headline), rule)
    others = [rule for rule in by_title.values() if not is_own(rule)]
    advice = [
        f"Rule {rule.id} came by sync under your name, which anyone could write. Read it with "
        f"`branchmem show {rule.id}`; if it is yours, run `branchmem edit {rule.id} --type rule`."
        for rule in others
        if _has_own_name(rule, checkout)
    ]
    return Rules(list(filter(is_own, by_title.values())), others, advice)


def folded(title: str) -> str:
    """A title without the case, spacing and full stop in which its repeats may differ."""
    return " ".join(title.casefold().split()).rstrip(".!")


def _has_own_name(rule: Observation, checkout: Checkout) -> bool:
    """False if both the name and the address of its author differ from the person's."""
    if not (rule.author and checkout.author):
        return True
    return not names_of(rule.author).isdisjoint(names_of(checkout.author))
