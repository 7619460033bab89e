"""Finds the secrets that are known by the name they are given, in settings, code or prose."""

from __future__ import annotations

import re

from branchmem.core.redaction import values
from branchmem.core.redaction.names import PASSWORD, VAGUE_KEY, VAGUE_PASSWORD, Mention, mentions_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_QUOTED = r"""[bru]?(\\?['"`])((?:\\.|[^\\\n]){0,4000}?)\1"""
_BARE = r"""(?:[^\s'"`,;&\\]|[,;&](?![\s'"`]|$|[\w ]{1,40}=))"""
_ELEMENT = r"""<(?:\w+:)?|name="|<(?:key|name)>"""
# What leads up to a name whose value follows without a sign: in a Dockerfile, a command or .netrc.
_DECLARATION = (
    r"(?:(?:^|\\n|[\n\"'`])[ \t]*ENV|\bset(?:env|x| -[a-zA-Z]{1,3})"
    r"|config(?:ure)? set|git config(?: --\w+)?) +(?://\S+:)?"
    r"|(?:machine \S+|default)\s+login \S+ +|machine \w+\.\S+ +"
    r"|(?:login|machine) \S+(?:\r?\n|\\n)[ \t]*"
)
_DIRECTIVES = ("requirepass", "masterauth", "bindpw", "rootpw")
# What follows a lone word that is a value. A closing bracket would make it an argument.
_END_OF_WORD = r"""\.?(?:(?!\s{1,80}[)/}>])[\s;&'"`]|\\n|\Z)"""
_END_OF_LINE = r"[ \t]{0,40}(?:[\r\n]|\\n|\Z|(?<= )#)"
_END_OF_CLAUSE = r"[.,;!]?(?:[\r\n]|\Z)|[.,;!] "
_NEXT_CLAUSE = r"[.,;] [a-zA-Z]|\.(?:\s|\Z)| (?:and|but|so|then|to|for|on|in|at|as|with|when) "
_NEXT_WORD = r" (?!if |or )[a-zA-Z]"


def secrets_in(text: str) -> Iterator[tuple[int, int]]:
    """The span of each secret that `text` gives to a name."""
    position = 0
    for mention in mentions_in(text):
        if mention.start >= position and (span := _secret(mention)):
            yield span
            position = span[1]


def _secret(mention: Mention) -> tuple[int, int] | None:
    """Where the value given to a name lies, unless it is code, prose or a placeholder."""
    if mention.link == "element":
        return _literal(mention, r"[^\s<]{1,2000}(?=</)") if mention.follows(_ELEMENT) else None
    if mention.link == "below":
        found = mention.match(r"[^\s`]+")
        return found.span() if found and _stands_alone(mention.kind, found[0]) else None
    if quoted := mention.match(_QUOTED):
        return quoted.span(2) if _takes_quoted(mention, quoted) else None
    if mention.link == "default":
        return _literal(mention, r"[^\s}]{1,2000}(?=\})") if mention.follows(r"\$\{") else None
    bare = mention.match(f"{_BARE}{{1,200}}")
    whole = bare and _takes_bare(mention, bare[0]) and mention.match(f"{_BARE}+")
    return whole.span() if whole else None


def _stands_alone(kind: str, value: str) -> bool:
    # Under a vague name, a line of hex digits is more likely a commit or a fingerprint.
    is_id = kind == VAGUE_KEY and value in (value.lower(), value.upper())
    return not (is_id or "=" in value.rstrip("=")) and values.stands_out(kind, value)


def _literal(mention: Mention, pattern: str) -> tuple[int, int] | None:
    found = mention.match(pattern)
    return found.span() if found and values.is_secret(mention.kind, found[0]) else None


def _takes_quoted(mention: Mention, quoted: re.Match[str]) -> bool:
    kind, link, value = mention.kind, mention.link, quoted[2]
    # In `input("Password: ") + "x"` the quote closes a string, and opens none.
    if re.match(r"[\s),;]", value):
        return False
    if link in ("sign", "field", "block") or _is_option(mention) or _is_declared(mention):
        return values.is_secret(kind, value)
    if " " in value or values.is_term(value):
        return False
    is_last_argument = mention.text.startswith(")", quoted.end())
    if link == "call":
        sure = is_last_argument and bool(re.search(r"\b(?:set|with)[_A-Z]|\.[a-z]+$", mention.name))
    elif link == "pair":
        if not (is_last_argument and mention.follows(r"""\(\\?['"]#?""")):
            return False  # a list of names
        sure = mention.name.isupper()
    else:
        # Backticks quote code, and /etc/passwd is a file.
        sure = quoted[1] != "`" and not mention.follows("/")
    judge = values.is_secret if sure and kind == PASSWORD else values.stands_out
    return judge(kind, value)


def _takes_bare(mention: Mention, value: str) -> bool:
    kind, link = mention.kind, mention.link
    if link == "block" or _is_declared(mention) or _sets_variable(mention, value):
        return values.is_secret(kind, value)
    if values.is_code(value) or (link == "space" and value.startswith("-")):
        return False
    if link == "hint" or (link == "space" and not _is_option(mention)):
        # Sentences put ids and fingerprints after "key" and "token", which are all in one case.
        named = kind == PASSWORD or (kind != VAGUE_KEY and "_" in mention.name)
        is_mixed = len(value) >= 24 and value not in (value.lower(), value.upper())
        return (named or (is_mixed and value.isalnum())) and values.stands_out(kind, value)
    if link == "statement" and kind in (VAGUE_KEY, VAGUE_PASSWORD):
        return values.stands_out(kind, value)
    if word := values.word_in(value):
        return _takes_word(mention, word)
    # A short number is a count or a constant.
    is_ordinary = len(value) <= 3 or values.is_term(value)
    return not is_ordinary and values.is_secret(kind, value, literal=False)


def _takes_word(mention: Mention, word: str) -> bool:
    """A lone word is a secret, and no variable or prose, where a setting or a clause ends in it."""
    kind, sign = mention.kind, mention.sign
    if len(word) >= 32 and "_" not in word:
        return values.is_secret(kind, word)
    if values.is_term(word) or mention.name.startswith(("self.", "this.")):
        return False
    could_be_prose = kind != PASSWORD or values.could_be_prose(word)
    if sign == "=" or mention.link == "space":
        ending = None if sign != "=" and values.is_small_word(word) else _END_OF_WORD
    elif mention.link == "statement":
        ending = None if could_be_prose or values.is_identifier(word) else _END_OF_CLAUSE
    elif values.is_identifier(word):
        # In YAML, and not in code, which assigns variables and declares types.
        is_setting = kind == PASSWORD and sign.strip() == ":" and not values.is_type(word)
        ending = rf"(?!\s{{0,80}}[)}}])(?:{_END_OF_LINE})" if is_setting else None
    elif could_be_prose or not mention.follows("[A-Za-z,] "):
        ending = _END_OF_LINE
    else:
        ending = "|".join([_END_OF_LINE, _NEXT_CLAUSE, *([_NEXT_WORD] if "=" in sign else [])])
    ends = ending and mention.match(ending, len(word))
    return bool(ends) and values.is_secret(kind, word, literal=sign == "=")


def _sets_variable(mention: Mention, value: str) -> bool:
    """Whether this is a shell's NAME=value, in which any word is the value itself."""
    is_upper = mention.name.rpartition(".")[2].isupper()
    return mention.sign == "=" and is_upper and not re.search(r"[(\[)]", value)


def _is_option(mention: Mention) -> bool:
    spaced = mention.link in ("space", "pair")
    return spaced and mention.name.startswith("-") and mention.follows(r"""^|[\s'"`]""")


def _is_declared(mention: Mention) -> bool:
    if mention.link != "space" or mention.kind in (VAGUE_KEY, VAGUE_PASSWORD):
        return False
    return mention.name in _DIRECTIVES or mention.follows(_DECLARATION)
