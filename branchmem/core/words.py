"""Tells the words that name a subject from those that any turn of any project might use."""

from __future__ import annotations

import re
from functools import lru_cache

_PLEASANTRIES = """
    a ahead all alright and awesome bye cheers continue cool do done excellent fine for go good
    goodbye got great hello help hey hi is it job k kk lgtm looks lot makes me much nice no nope now
    ok okay on perfect please proceed right s see sense so sounds sure thank thanks that the thx to
    ty very well work works y yeah yep yes you your yup
"""
_GRAMMAR = """
    about above actually after again against ago almost along already also although always am an
    another any anything anyway are aren around as at away back basically be because been before
    being below between both but by can cannot could couldn d did didn does doesn doing don down
    during each earlier either else enough etc even ever every everything exactly few first five
    four from further had has have having he her here his hmm how however i if im in indeed inside
    instead into isn its itself just last later least less let lets like likely ll m many may maybe
    might more most must my neither never next none nor not nothing of off often oh once one only
    onto or other otherwise our out over own per perhaps pretty probably quite rather re really same
    second several shall she should shouldn simply since six some something still such t than their
    them then there these they thing third this those though three through too two under until up
    upon us ve via vs was wasn way we were what when where whether which while who whole why will
    with within without won would wouldn yet
"""
# What is said of any piece of work: that it was asked for, made, checked and handed in.
_WORK = """
    absolutely action add additional address agree analysis answer apply approach ask assessment
    available bad based better best big branch bug build call case catch cause change check ci clean
    cleanly clear code come comment commit committed complete completely concern confirm correct
    correctly create current currently detail diff different edit end entire error exist existing
    expect explain fail failure fair feat feature feedback file final find finding finish fix fmt
    follow format formatting found full fully get give going gone got green guess happen high idea
    implement implementation important include integration issue item keep kept key know left line
    lint linter linting little local look low made main make master mean medium merge minor modify
    move need new note number old open option origin overview part pass picture place plan point
    possible pr previous problem proper properly pull push put question quick ran read ready real
    reason recommend recommendation related remain remote remove resolve result review root run
    running said say seem set short show simple small solution sorry start state status step success
    successful successfully succeed suggest suggestion suite summary take task tell test think
    thought time total tried true try typecheck understand unit update use valid verification
    verified verify vet want went working worth write wrong wrote
"""
_WORDS_KEPT = 10_000
_ADDRESS = re.compile(r"https?://\S+|\b(?=[a-f]*[0-9])[0-9a-f]{7,64}\b|\[(?:redacted|private)\]")
_WORD = re.compile(r"`[^`]+`|[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W\d][\w./-]*(?<![./-])")
_ENDING = re.compile(r"(?<=\w\w)(?:(?<!s)s|(?<=\w{3})(?:ed|es|ing|e))$")


def words_of(text: str) -> set[str]:
    """The stem of each run of letters and digits."""
    return set(map(_stem, re.findall(r"[^\W_]+", text.lower())))


@lru_cache(_WORDS_KEPT)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)


_PLEASANT = frozenset(_PLEASANTRIES.split())
GENERAL = words_of(_PLEASANTRIES + _GRAMMAR + _WORK) | {"add", "fix", "use", "us", "used", "using"}


def is_pleasantry(text: str) -> bool:
    """True if a text is only "ok", "thanks" or the like."""
    return _PLEASANT.issuperset(re.findall(r"\w+", text.lower()))


def subjects_in(text: str) -> list[str]:
    """The distinct words and names in a text that say what it is about."""
    words = dict.fromkeys(_WORD.findall(_ADDRESS.sub("", text).lower()))
    return list(filter(_is_subject, words))


@lru_cache(_WORDS_KEPT)
def _is_subject(word: str) -> bool:
    return any(not stem.isdigit() for stem in words_of(word) - GENERAL)
