"""Finds the sentences of a prompt in which the person plainly asks for something always.

A false rule would be told to every later session, so a doubtful sentence is none. This is on the
capture hook's path, and most prompts are done with after a look for `_HINTS`.
"""

from __future__ import annotations

import re

_HINTS = (
    *("always", "never", " ever ", "now on", "forward", "future", "rule", "whenever", "time you"),
    "next time",
    *("this repo", "this project", "this codebase"),
)
# Longer than this, or with headings, a prompt was pasted and not typed.
_TYPED = 1500
_LONGEST_RULE = 400

_LASTING = (
    r"from now on|going forward|(?:for|in) (?:all|any) future \w+|as a (?:general |standing )?rule"
    r"|^(?:in|for) (?:the )?future\b|^next time\b|^(?:(?:new|general|standing|house|ground) )?rule:"
)
_EVERYWHERE = r"(?:anywhere )?(?:in|for|on) this (?:repo|repository|project|codebase)\b"
_OPENING = (
    r"(?:(?:no|ok|okay|and|also|but|so|oh|just|please|remember(?: to)?|make sure (?:to|you))\W+)*"
)
# What a developer does, as opposed to what the program that is being written does.
_HABIT = (
    r"(?:use|prefer|run|commit|push|force.push|merge|rebase|squash|amend|ask|touch|edit|install"
    r"|deploy|test|lint|mock|hard.?code|sign|mention|answer|reply|tell me|show me|check with me"
    r"|(?:add|write|update|include|create|open|delete|skip|modify|change)(?: [\w'-]+){0,3}"
    r" (?:tests?|comments?|docs|docstrings?|changelog|commits?|branch|prs?|pull|migrations?"
    r"|dependenc\w+|type hints|co-author\S*|emojis?))\b"
)
_ALWAYS = r"(?:(?:you|we) (?:should|must) )?(?:always|never(?! mind)|(?:don't|do not) ever)"
_VERB = r"(?!\w+(?:[^e]ed|ing|[^s]s|en)\b)[a-z]"
_ORDER = rf"(?:{_ALWAYS}|don't|do not|stop|avoid|only|keep|make sure|i (?:want|prefer)|{_HABIT})"
_FORMS = (
    # From now on, use pnpm. Use pnpm going forward.
    rf"(?=.*(?:{_LASTING}))(?:.*(?:{_LASTING}|{_EVERYWHERE})\W+)?"
    rf"{_OPENING}(?:you |we |let's )?{_ORDER}",
    # Never push to main.
    rf"{_OPENING}(?:we (?=.* here\W*$))?{_ALWAYS} (?!use (?:the|this|that|it)\b){_HABIT}",
    # Never format a price with float() in this repo. In this repo we use tabs.
    rf"(?=.*{_EVERYWHERE}){_OPENING}(?:{_EVERYWHERE}\W+)?"
    rf"(?:{_ALWAYS} {_VERB}|(?:don't|do not) \w"
    rf"|we (?:always |never |don't |only )?{_HABIT})",
    # Whenever you change the schema, write a migration.
    rf"{_OPENING}(?:whenever|(?:every|each|any) time) you [^,]+, (?:please )?{_ORDER}",
)
_PASSING = (
    r"\?|:$|\b(?:for now|yet|today|tonight|this time|until|for the moment|maybe|i guess|i wonder"
    r"|(?:this|the current) (?:pr|task|session|branch|change|fix|run|conversation|chat|ticket))\b"
)
# Text that is shown and not said: code, quotations, lists and indented pastes.
_SHOWN = r"(?ms)```.*?(?:```|\Z)|^(?:[>|+*•-]|[0-9]+[.)]|  |\t)[^\n]*"


def rules_in(prompt: str) -> list[str]:
    """Each lasting wish in a prompt, word for word. Neighbouring sentences make one rule."""
    lowered = prompt.lower()
    if len(prompt) > _TYPED or "\n#" in f"\n{prompt}" or not any(map(lowered.__contains__, _HINTS)):
        return []
    rules: list[str] = []
    for line in re.sub(_SHOWN, "", prompt).split("\n"):
        follows = False
        for sentence in re.split(r"(?<=[.!?])(?<!\b[ei]\.[ge]\.) +", line.strip()):
            said = sentence.lower().replace("\u2019", "'")
            if len(said.split()) < 3 or len(said) > _LONGEST_RULE or re.search(_PASSING, said):
                follows = False
            elif follows and re.match(rf"{_OPENING}{_ALWAYS} {_VERB}", said):
                rules[-1] += f" {sentence}"
            elif follows := _lasts(said):
                rules.append(sentence)
    return rules


def _lasts(sentence: str) -> bool:
    unquoted = re.sub(r'"[^"]*"|\u201c[^\u201d]*\u201d', '""', sentence)
    return any(re.match(form, unquoted) for form in _FORMS)
