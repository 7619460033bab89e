"""Finds the names that secrets go by, each with the link that may give it a value."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

KEYWORDS = ("pass", "pw", "psk", "secret", "token", "key", "credential", "auth", "sessi")

# The kinds of name. A password can be any word, and a vague name is mostly used for other things.
PASSWORD = "password"
KEY = "api_key"
TOKEN = "token"
VAGUE_PASSWORD = "pass"
VAGUE_KEY = "key"
HARMLESS = "harmless"

# How a name ends, in lower case.
_ENDING = (
    r"(pass(?:word|wd|phrase|code)?|pwd?|psk|secret|token|key|credentials?|auth(?:orization)?"
    r"|(?:php|j)sess(?:ion)?id)(?:[_-]?(?:base|data|string|prod|production|dev|staging|[0-9]))?(?![\w-])"
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_PASSWORD_OWNERS = ("db", "pg", "ssh", "smtp", "admin", "root", "user", "require", "store", "key")
_SECRET_KEYS = ("api", "access", "secret", "private", "account", "auth", "signing", "encryption")
_OPEN_KEYS = ("cache", "public", "pub", "primary", "foreign", "idempotency", "host", "usersigning")
# The first of these that a name ends in, without its separators, gives its kind.
_KINDS = (
    (HARMLESS, tuple(f"{each}key" for each in _OPEN_KEYS)),
    (PASSWORD, ("password", "passwd", "passphrase", "passcode", "psk")),
    (PASSWORD, ("masterauth", "bindpw", "rootpw")),
    (PASSWORD, tuple(each + end for each in _PASSWORD_OWNERS for end in ("pass", "pwd"))),
    (KEY, tuple(f"{each}key" for each in (*_SECRET_KEYS, "master", "license"))),
    (KEY, ("secret", "apitoken", "accesstoken", "authtoken", "refreshtoken")),
    (TOKEN, ("token", "credential", "credentials")),
)
_SEPARATORS = str.maketrans("", "", "_.- ")
_USER = r"""(?i:\b(?:user\w{0,4}|uid|login))\W{0,2}[:=] ?\S{1,99}[\s,;&]{1,40}['"]?"""
_QUOTE = r"""\\?['"]"""
# What can stand between a name and its value, in the order in which they are tried.
_LINKS = {
    # name: PASSWORD, value: x
    "field": (
        rf"(?:{_QUOTE})?(?:,?(?:\s|\\n){{1,80}}|: ?\{{[^{{}}]{{0,120}}?(?={_QUOTE}))"
        rf"(?:{_QUOTE})?[Vv]alue(?:{_QUOTE})?[:=] ?"
    ),
    # Use this token for staging: with x alone on a later line, which may be fenced
    "below": (
        r"(?: [\w'.-]{1,20}){0,6}[:.]?\**[ \t]{0,9}(?:\r?\n|```\w{0,9}(?=\s)){1,4}[ \t`]{0,9}"
        r"(?=[\w+/=.!@#$%^&*~-]{8,400}`?[ \t]{0,9}(?:[\r\n]|\Z))"
    ),
    # YAML's password: | with x on the next line or password: &anchor x, and Terraform's default
    "block": (
        r""": [|>]-?\r?\n {1,80}|: &\w{1,40} (?=[\w'"])"""
        r"""|" \{\n[^{}]{0,200}?\bdefault {1,20}= (?=")"""
    ),
    # <password>x</password>
    "element": r"""</\w{1,9}>\s{0,80}<(?:value|string)>|(?:"| \w{1,20}="[^"<>]{0,200}")?>""",
    # setPassword("x")
    "call": rf"\((?={_QUOTE})",
    # define("PASSWORD", "x")
    "pair": rf"{_QUOTE}, ?(?={_QUOTE})",
    # ${PASSWORD:-x} and env.PASSWORD || "x"
    "default": rf"""(?::-|['"\])]{{0,2}} (?:\|\||\?\?|or) (?={_QUOTE}))""",
    # password = x, with a type or without
    "sign": (
        rf"(?:{_QUOTE}\]?|`|\*\*|\[[0-9]{{0,4}}\])?(?:(?:: ?&?\w{{1,20}}| string) = |:\*\* "
        r"|[ \t]{0,40}(?::=|=>|[:=](?![=:]|//))[ \t]{0,40})"
    ),
    # the password for admin is x
    "statement": r"[`*]{0,2}(?: (?:for|of|on)(?: [\w.@-]{1,40}){1,3}?)? is(?: now)?:? (?!set to )",
    # changed the password to x, a comparison, and the next cell of a table
    "hint": (
        r"[`*]{0,2} (?:was|(?:is )?set to|to|->|→):? |(?i: for \S{1,80}) = "
        r"|(?: \(?(?:for|of|on|in)(?: [\w.@-]{1,40}){1,3}\)?): "
        rf"| [=!]==? (?={_QUOTE})|[`*]{{0,2}} {{1,40}}\| {{1,40}}"
    ),
    "space": r"[ \t]{1,40}",
}
_LINK = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _LINKS.items())


class Mention:
    """A name in a text, and the link that follows it."""

    def __init__(self, ending: re.Match[str], link: re.Match[str]) -> None:
        self.text = link.string
        before = self.text[max(0, ending.start() - 120) : ending.start()]
        # What leads up to the name, and where a value would start.
        self.lead, self.start = before.rstrip(_NAME_CHARACTERS), link.end()
        self.name = before[len(self.lead) :] + self.text[ending.start() : ending.end(1)]
        self.link, self.sign = link.lastgroup, link[0].lstrip("\\'\"]`*")
        self.kind = self._kind(before[-14:].lower() + ending[1])

    def _kind(self, words: str) -> str:
        # One field of many, as in an ARN, is given no value. Nor is a test that has passed.
        if self.lead[-1:] == self.sign == ":" or (self.name == "PASS" and ":" in self.sign):
            return HARMLESS
        joined = words.translate(_SEPARATORS)
        for kind, endings in _KINDS:
            if joined.endswith(endings):
                return kind
        if words.endswith(("_pass", "_pw", "_pwd")):
            return PASSWORD
        if self.name.lower().strip("-") in ("pass", "pw", "pwd"):
            return PASSWORD if self.follows(_USER) else VAGUE_PASSWORD
        return TOKEN if words.endswith("_auth") else VAGUE_KEY

    def follows(self, pattern: str) -> bool:
        return bool(re.search(rf"(?:{pattern})\Z", self.lead))

    def match(self, pattern: str, offset: int = 0) -> re.Match[str] | None:
        """Match where the value would start, or this much further on."""
        return re.compile(pattern).match(self.text, self.start + offset)


def mentions_in(text: str) -> Iterator[Mention]:
    # This one letter grows in lower case, which would shift all that follows it.
    for ending in re.finditer(_ENDING, text.replace("\u0130", "I").lower()):
        link = re.compile(_LINK).match(text, ending.end())
        if link and (mention := Mention(ending, link)).kind != HARMLESS:
            yield mention
