"""Masks secrets and drops private spans, before any text is written down.

This is on the capture hook's path, so a pattern is compiled only once a text holds one of its
keywords. Every pattern is linear: where a match can still fail, the run before it is bounded, or
can begin in one place only.
"""

from __future__ import annotations

import re

MASK = "[redacted]"

# The start of a word, also after a newline that is spelt out as in JSON.
_START = r"(?:(?<![\w-])|(?<=\\n)|(?<=[A-Za-z]_))"
_DIGIT_AHEAD = r"(?=[\w-]{0,60}[0-9])"
_ARGUMENT = r"""[^\s'"`$<\[{-][^\s'"`]*"""
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?=[\s\S]{0,200}?[\w+/]{16}|[\w\s+/=.\\]{1,200}-----END)"
    r"[\s\S]*?(?:-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----|\Z)"
)
# A placeholder such as `<private key>` is no tag.
_PRIVATE_TAG = r"(?ai)<(/?)private(?:\s{1,9}[\w-]{1,40}=[^<>]{1,200}|\s{0,9})>"

# Keywords in lower case, then a pattern whose first group is the secret.
_SHAPES = (
    (
        ("sk-",),
        rf"{_START}(sk-(?:(?=ant-|proj-|[\w-]{{0,20}}[A-Za-z]{{20}})"
        rf"|{_DIGIT_AHEAD}(?=[\w-]{{0,20}}\w{{16}}))[\w-]{{16,}})",
    ),
    (("k_live_", "k_test_", "whsec_"), rf"{_START}((?:[sr]k_live|[sr]k_test|whsec)_\w{{16,}})"),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"((?:gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20})\w*)",
    ),
    (("glpat-", "pypi-age"), r"((?:glpat-|pypi-AgE)[\w-]{20,})"),
    (("xox", "xapp-"), r"((?:xox[abeprs]-|xapp-(?=[0-9]))[\w-]{10,})"),
    (("akia", "asia"), rf"{_START}(A[KS]IA[A-Z0-9]{{16}})(?![\w-])"),
    (("aiza", "ya29.", "gocspx-"), rf"{_START}((?:AIza|ya29\.|GOCSPX-)[\w-]{{24,}})"),
    (
        ("npm_", "hf_", "gsk_", "xai-", "shpat_", "dop_v1_", "lin_api_", "age-secret-key-"),
        rf"{_START}((?:npm_|hf_|gsk_|xai-|shpat_|dop_v1_|lin_api_|AGE-SECRET-KEY-)"
        r"[A-Za-z0-9]{30}[\w-]*)",
    ),
    (("sg.",), r"(?<![\w-])(SG\.[\w-]{20,30}\.[\w-]{30,})"),
    (("eyj",), r"(?:(?<![\w-])|(?<=\\n))(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    (
        ("hooks.slack.com/", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
    ),
    (("://",), r"""://[^\s:/'"]{0,200}:(?![$<{*]|%[s(]|[0-9]{1,5}[/?,])([^\s/'"]{1,2000})@"""),
    (
        ("://",),  # a password with a slash that nobody escaped
        r"""://[\w.-]{0,200}:(?![$<{*%/]|[0-9]{1,5}[/?,])([^\s'"@]{1,200})(?<!/)@(?!sha256:)""",
    ),
    (("://",), rf"://{_DIGIT_AHEAD}([\w-]{{32,400}})@"),
    (("bearer ",), r"(?i:bearer) (?=[\w.~+/-]{0,60}[0-9]|[A-Za-z]{24})([\w.~+/=-]{12,})"),
    (
        ("authorization",),
        r"""(?i:authorization['"]?[:=] ?['"]?(?:basic|token|bearer)) ([\w.~+/=-]{8,})""",
    ),
    (("sig=", "signature=", "key="), r"[?&](?:sig|(?:X-\w{3,4}-)?Signature|key)=([\w%+/=-]{20,})"),
    (("cookie: ",), r"(?i:cookie): (?:[^\s;]{1,200}; ){0,20}?[\w.-]{1,60}=([\w%+/=.-]{20,})"),
    (("</password>",), r"(?i)<password>(?![$<{*])([^\s<]{1,200})</password>"),
    (
        ("password '", "identified by '"),
        r"(?:(?i:with (?:\w{1,20} )?password|identified by)|PASSWORD) '(?![$<{*%])([^\s']{1,200})'",
    ),
    (
        ("curl ",),
        rf"""curl [^\n]{{0,400}}?(?<= )(?:-u|--user) ?['"]?[\w.@-]{{1,99}}:({_ARGUMENT})""",
    ),
    (
        ("mysql", "sshpass"),
        rf"""(?:mysql\w{{0,9}} (?:[^\n]{{0,200}}? )?-p|sshpass -p ?)['"]?({_ARGUMENT})""",
    ),
)

_NAME_KEYWORDS = ("pass", "pwd", "secret", "token", "key", "credential", "_auth")
# Each keyword, under a character of it that is uncommon in prose.
_BY_CHARACTER: dict[str, list[str]] = {}
for _keyword in (*_NAME_KEYWORDS, *(word for words, _ in _SHAPES for word in words)):
    _rarest = next((c for c in "_-/.zjxqkw" if c in _keyword), "")
    _BY_CHARACTER.setdefault(_rarest, []).append(_keyword)
# A name for a secret, and whatever gives it a value. The value itself is judged in code.
_ASSIGNMENT = (
    r"(?i)(?P<name>(?P<password>pass(?:word|wd|phrase)|_pass|_pwd|\bpwd(?==[^/~]{2}(?<!:)))"
    r"|(?P<key>secret|(?:api|access|auth|refresh)[_-]?token"
    r"|(?:api|access|secret|private|account|auth|signing|encryption|master|license)[_ -]?key"
    r"(?:_base)?)|token|credentials?|_auth|(?P<any_key>(?-i:_KEY))(?<!cache_key)(?<!public_key))"
    r"""(?:\\?['"]\]?|`|\*\*)?(?P<sign>: ?\w{1,20} = |:\*\* """
    r"|[ \t]{0,40}(?::=|=>|[:=](?![=:]|//))[ \t]{0,40}| is | )"
)
_QUOTED = r"""[bru]?(\\?['"`])((?:\\.|[^\\\n]){0,4000}?)\1"""
_BARE = r"""(?:[^\s'"`,;&\\]|[,;&](?![\s'"`]|$|[\w ]{1,40}=))"""
_PLACEHOLDER = r"""\$[{(A-Z_]|\$[a-z_]+$|[{<]|%[s(]|\[redacted\]|[*.x…]+$|\W*$|[~.]{0,2}/[a-z]+/"""
# A call, a subscript or a dotted name, and a name or number with no more than closing brackets.
_CODE = (
    r"[(\[&*!@]?[A-Za-z_][\w.?:>-]*[(\[<]|[(\[]|[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+\W*$"
)
_NAME = r"[&*:@]?([A-Za-z_-]+|[a-z]+(?:_[a-z]+)+_?[0-9]{1,2}|[uif][0-9]+)[)\]}.:?]*"
# Words of a language or a schema, and the names of fields and headers.
_NOT_A_SECRET = (
    r"(?i)str|string|bytes|text|any|bool(?:ean)?|int|none|null|nil|undefined|true|false|yes|no"
    r"|required|optional|value|val|raw|input|await|new|pass(?:word|wd|phrase)?|pwd?|hash(?:ed)?"
    r"|(?:x-)?(?:api|access|client|private|secret)?[_-]?key|client_secret|[a-z_.-]*(?:token|_auth)"
)
_VARIABLE = r"[a-z]+(?:_password|Password|_hash|Hash|_key|Key)"


def redact(text: str) -> str:
    """`text` without its `<private>` spans, and with its secrets masked."""
    text = redact_spans(text)
    lowered = text.lower()
    if not _has_keyword(lowered):
        return text
    for keywords, pattern in _SHAPES:
        for keyword in keywords:
            if keyword in lowered:
                text = re.sub(pattern, _mask_group, text, flags=re.ASCII)
                break
    for keyword in _NAME_KEYWORDS:
        if keyword in lowered:
            return _mask_assignments(text)
    return text


def redact_spans(text: str) -> str:
    """The part of `redact` that crosses lines. After it, a text can be cut between any two."""
    if "<" in text and "<private" in text.lower():
        text = _drop_private(text)
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, MASK, text)
    return text


def _has_keyword(lowered: str) -> bool:
    """Most texts hold none, and a search for one character is far faster than one for a word."""
    for character, keywords in _BY_CHARACTER.items():
        if character in lowered:
            for keyword in keywords:
                if keyword in lowered:
                    return True
    return False


def _drop_private(text: str) -> str:
    kept, depth, position = [], 0, 0
    for tag in re.finditer(_PRIVATE_TAG, text):
        if not tag[1]:
            if not depth:
                kept.append(text[position : tag.start()])
            depth += 1
        elif depth:
            depth -= 1
            position = tag.end()
    if not depth:
        kept.append(text[position:])
    # The pieces may meet to spell a new tag, which counts as unclosed.
    return re.split(_PRIVATE_TAG.replace("(/?)", ""), "".join(kept), maxsplit=1)[0]


def _mask_group(match: re.Match[str]) -> str:
    text = match.string
    return text[match.start() : match.start(1)] + MASK + text[match.end(1) : match.end()]


def _mask_assignments(text: str) -> str:
    kept, position = [], 0
    for name in re.finditer(_ASSIGNMENT, text):
        if name.start() >= position and (span := _secret_after(name)):
            kept += [text[position : span[0]], MASK]
            position = span[1]
    return "".join([*kept, text[position:]])


def _secret_after(name: re.Match[str]) -> tuple[int, int] | None:
    """Where the value given to a name lies, unless it is code, prose or a placeholder."""
    text, start, sign = name.string, name.end(), name["sign"]
    before = text[max(0, name.start() - 30) : name.start()]
    if sign == " " and not re.search(r"(?<!\S)--[a-z-]*\Z", before):
        return None
    if sign == ":" and before.endswith(":"):
        return None  # one field of many, as in an ARN
    if quoted := re.compile(_QUOTED).match(text, start):
        value = quoted[2]
        # In `input("Password: ") + "x"` the quote closes a string, and opens none.
        if re.match(rf"{_PLACEHOLDER}|[\s),;]", value):
            return None
        return quoted.span(2) if name["password"] or _could_be_key(name, value) else None
    bare = re.compile(f"{_BARE}{{1,200}}").match(text, start)
    if not bare or re.match(_PLACEHOLDER, bare[0]):
        return None
    value = bare[0]
    if sign == "=" and name[0].isupper() and not re.search(r"[(\[)]", value):
        secret = bool(name["password"]) or _could_be_key(name, value)
    elif re.match(_CODE, value):
        secret = False
    elif word := re.fullmatch(_NAME, value):
        long = len(value) >= 32 and "_" not in value
        secret = long or (_is_setting(name, word) and not before.endswith(("self.", "this.")))
    else:
        secret = len(value) > 3 if name["password"] else _could_be_key(name, value, bare=True)
    whole = secret and re.compile(f"{_BARE}+").match(text, start)
    return whole.span() if whole else None


def _is_setting(name: re.Match[str], word: re.Match[str]) -> bool:
    """A lone word is a secret, and no variable, where a line, an option or a setting ends in it."""
    sign, value = name["sign"], word[1]
    if sign == " is " or word[0].removesuffix(".") != value:
        return False
    if re.fullmatch(_NOT_A_SECRET, value) or re.fullmatch(_VARIABLE, value):
        return False
    if sign in ("=", " "):
        ending = r"(?!\s{1,80}[)/}>])[\s;&'\"`]|\Z"
    elif re.fullmatch(r".*_.*|[A-Za-z][a-z]+(?:[A-Z][a-z]+)+|Secret|.*\.", word[0]):
        return False  # code and prose put spaces there too
    else:
        ending = r"[ \t]{0,40}(?:[\r\n]|\Z)"
    if not re.compile(ending).match(name.string, name.end() + word.end()):
        return False
    return bool(name["password"]) or _could_be_key(name, value, bare=sign != "=")


def _could_be_key(name: re.Match[str], value: str, bare: bool = False) -> bool:
    """A lexer's token is "(" or "NUMBER". A service's is long, or mixes letters with digits."""
    if re.search(" |://", value) or re.fullmatch(_NOT_A_SECRET, value):
        return False
    if name["any_key"]:  # most are keys of a table
        return bool(re.search("(?=[A-Za-z]{0,60}[0-9])[A-Za-z0-9]{20}", value))
    if name["key"] and not bare:
        return len(value) >= 6
    if name["sign"] == "=" and name["name"].lower() == "token" and not bare:
        return len(value) >= 12 or _mixes_in_digits(value)
    return len(value) >= 16 or _mixes_in_digits(value)


def _mixes_in_digits(value: str) -> bool:
    return len(value) >= 6 and bool(re.search(r"[0-9]\D|\D[0-9]", value))
