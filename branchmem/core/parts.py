"""How the parts of a turn are written into an observation's subtitle and facts, and read back.

Each part is a plain labelled line, so it is shown, searched, masked and exported like any text.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

# Types of observation. A rule's title is the person's sentence, whole and word for word.
RULE, DECISION, BUGFIX, CHANGE = "rule", "decision", "bugfix", "change"

# How the facts begin that tell of a commit and of a pull request.
COMMITTED, OPENED = "Committed", "Opened pull request"

_GOAL = "Asked: "
_LABELS = {"said": "The user said: ", "tried": "Tried: ", "left": "Left to do: "}
_FAILURE = re.compile(r"`(.+?)` failed(?: \((.*?)\))?(?:, then (passed.*|`.+` worked))?", re.S)


def goal_in(subtitle: str | None) -> str:
    """What the person asked for. Empty if the subtitle is not a turn's."""
    return subtitle.removeprefix(_GOAL) if subtitle and subtitle.startswith(_GOAL) else ""


@dataclass(frozen=True)
class Failure:
    """A command that failed, the line that says why, and what came of it."""

    command: str
    error: str = ""
    # "passed", "passed after `COMMAND`" or "`COMMAND` worked". Empty if it still failed at the end.
    then: str = ""

    @property
    def cure(self) -> str:
        """The other command that made it pass or worked in its place. Empty if there was none."""
        return self.then.partition("`")[2].rpartition("`")[0]

    def __str__(self) -> str:
        error = f" ({self.error})" if self.error else ""
        return f"`{self.command}` failed{error}" + (f", then {self.then}" if self.then else "")


@dataclass(frozen=True, kw_only=True)
class Parts:
    """What a turn holds besides its title and its answer. Any part may be empty."""

    # What the person asked for, unless the title says it.
    goal: str = ""
    # The person's corrections, answers and reasons, word for word.
    said: Sequence[str] = ()
    # The agent's sentences on what it tried and gave up, and on what is still to do.
    tried: Sequence[str] = ()
    left: Sequence[str] = ()
    failures: Sequence[Failure] = ()
    # Every other fact, such as commits and test tallies.
    other: Sequence[str] = ()

    @classmethod
    def read(cls, subtitle: str | None, facts: Sequence[str]) -> Parts:
        """The parts of a stored observation. Facts in no known form are in `other`."""
        texts: dict[str, list[str]] = {name: [] for name in (*_LABELS, "other")}
        failures = []
        for fact in facts:
            if failed := _FAILURE.fullmatch(fact):
                failures.append(Failure(*failed.groups("")))
            else:
                name = next((n for n, label in _LABELS.items() if fact.startswith(label)), "other")
                texts[name].append(fact.removeprefix(_LABELS.get(name, "")))
        return cls(goal=goal_in(subtitle), failures=failures, **texts)

    @property
    def subtitle(self) -> str | None:
        """The subtitle to store."""
        return _GOAL + self.goal if self.goal else None

    @property
    def facts(self) -> list[str]:
        """The facts to store, the most valuable first."""
        labelled = [label + text for name, label in _LABELS.items() for text in getattr(self, name)]
        return [*labelled, *map(str, self.failures), *self.other]
