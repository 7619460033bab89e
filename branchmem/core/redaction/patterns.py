"""Finds the secrets that give themselves away: by an issuer's prefix, or by where they stand."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# The start of a word, also after a newline that is spelt out as in JSON.
_START = r"(?:(?<![\w-])|(?<=\\n)|(?<=[A-Za-z]_))"
_DIGIT_AHEAD = r"(?=[\w-]{0,60}[0-9])"
# A word of a command line that is no variable, placeholder or option. In quotes it may hold spaces.
_ARGUMENT = (
    r"""(?:\\?['"])?(?![\s$<\[{%-])"""
    r"""((?<=')[^'\n]{1,200}(?=')|(?<=")[^"\n\\]{1,200}(?=\\?")|[^\s'"`\\|;&][^\s'"`\\]*)"""
)
# Further words of the same command, up to the space before an option.
_FURTHER = r"(?: (?:[^\n|;&]|(?<=\\)\n){0,300}?)?[ \t]"
_STRING = r"""\\?['"](?![$<\[{%])([^\s'"\\]{1,200})\\?['"]"""
_PREFIXES = (
    *("npm_", "hf_", "gsk_", "xai-", "shpat_", "dop_v1_", "lin_api_", "sbp_", "ntn_", "pplx-"),
    *("r8_", "AGE-SECRET-KEY-"),
)


def _option(programs: str, option: str) -> tuple[tuple[str, ...], str]:
    """The shape of a password that these programs take after an option. A port is none."""
    pattern = rf"\b(?:{programs})\w{{0,9}}(?:\.exe)?{_FURTHER}{option}(?![0-9.]+:[0-9]){_ARGUMENT}"
    return tuple(programs.lower().split("|")), pattern


# A shape is its keywords in lower case, then a pattern whose first group is the secret.
# These are looked for only in a text with a long word.
_TOKENS = (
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
    (
        ("glpat-", "glrt-", "pypi-age", "dckr_pat_", "hvs.", "atatt3"),
        r"((?:glpat-|glrt-|pypi-AgE|dckr_pat_|\bhvs\.|ATATT3)[\w-]{20,}(?:=\w+)?)",
    ),
    (("xox", "xapp-"), r"((?:xox[abeprs]-|xapp-(?=[0-9]))[\w-]{14,})"),
    (("akia", "asia"), rf"{_START}(A[KS]IA[A-Z0-9]{{16}})(?![\w-])"),
    (("aiza", "ya29.", "gocspx-"), rf"{_START}((?:AIza|ya29\.|GOCSPX-)[\w-]{{24,}})"),
    (
        tuple(map(str.lower, _PREFIXES)),
        rf"{_START}((?:{'|'.join(_PREFIXES)})[A-Za-z0-9]{{30}}[\w-]*)",
    ),
    (("sg.",), r"(?<![\w-])(SG\.[\w-]{20,30}\.[\w-]{30,})"),
    ((":aa",), r"(?<![0-9])([0-9]{8,10}:AA[\w-]{30,})"),
    (("eyj",), r"(?:(?<![\w-])|(?<=\\n))(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    (
        ("hooks.slack.com/", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
    ),
)
# A header, or curl's option, any of whose long values may be the session.
_COOKIES = r"""(?:(?i:cookie)\\?['"]?(?:[:=,] ?| )| -b )\\?['"]?(?=[\w.-]{1,60}=)([^\n'"]+)"""
_COOKIE_VALUE = r"(?<==)[\w%+/.:|~-][\w%+/=.:|~-]{19,}"
# These are looked for only in a text with the mark that they stand under.
_PLACES = {
    "@": (
        (("://",), r"""://[^\s:/'"]{0,200}:(?![$<{*]|%[s(]|[0-9]{1,5}[/?,])([^\s/'"]{1,2000})@"""),
        (
            ("://",),  # a password with a slash that nobody escaped
            r"""://[\w.-]{0,200}:(?![$<{*%/]|[0-9]{1,5}[/?,])([^\s'"@]{1,200})(?<!/)@(?!sha256:)""",
        ),
        (("://",), rf"://{_DIGIT_AHEAD}([\w-]{{32,400}})@"),
        (("@tcp(", "@unix("), r"""\w:(?![$<{%\[])([^\s:'"]{1,200})@(?:tcp|unix)\("""),
        (("oracle:", "sqlplus "), r"""(?:oracle:\w+:|sqlplus )\w+/(?![$<{%])([^\s'"@]{1,200})@"""),
    ),
    "=": (
        (
            ("sig=", "signature=", "key=", "code="),
            r"[?&](?:sig|(?:X-\w{3,4}-)?Signature|key|code(?==[\w%/-]{0,60}[0-9]))"
            r"=([\w%+/=-]{20,})",
        ),
        (("cookie", "curl "), _COOKIES),
        # ODBC's braces, with what no template's field would have in them
        (("d={",), r"(?i)\b(?:pwd|password)=\{(?=\w{0,99}[;@#$%^&*])([^{}\n]{1,200})\}"),
    ),
    "(": (
        (
            ("jwt.",),
            r"\bjwt\.(?:sign|verify|encode|decode)\((?:[\w.]{1,99}|\{[^{}]{0,300}\}), ?" + _STRING,
        ),
        (
            ("auth", "login(", "credential", "getconnection("),
            r"""(?i:(?:auth|credentials?)(?=\(\\?['"])|\bauth ?= ?|basic_?auth|\blogin"""
            r"|passwordAuthentication|getConnection(?=\([^,()]{1,200},[^,()]{1,200},))"
            rf"\((?:[^,()\n]{{1,200}}, ?){{1,2}}{_STRING}(?:\.toCharArray\(\))?\)",
        ),
    ),
    " '": (
        (("identified ",), r"(?i:identified (?:with \w{1,40} )?by) '(?![$<{*%])([^\s']{1,200})'"),
    ),
    "auth": (
        (
            ("authorization",),
            r"""(?i:authorization\\?['"]?\]? ?[:=,] ?\\?['"]?(?:basic|token|bearer|api-?key))"""
            r" ([\w.~+/=-]{8,})",
        ),
        (
            ("auth",),
            r"""\bauth\\?['"]? ?[:=] ?\\?['"][\w.@-]{1,99}:(?![$<{%/])([^\s'"\\]{3,200})""",
        ),
        (('"auth',), r'"auth\\?": ?\\?"(?=[\w+/]{0,200}[0-9=])([\w+/]{12,}=*)'),
    ),
    "|": (
        (
            ("-stdin", "sudo -s", "chpasswd", "--with-token"),
            rf"""(?:echo(?: -n)?|printf) (?:['"]?\w{{1,40}}:)?{_ARGUMENT}(?:\\?['"])? ?\| ?"""
            r"(?:[^\n|]{0,200}(?:(?:password|token)-stdin|--with-token|chpasswd)|sudo -S)",
        ),
    ),
    " -": (
        _option("mysql|mariadb|7z", "-p"),
        _option("sshpass|mongo|twine", "-p ?"),
        _option("login", r"(?:-u|--username) \S{1,99}(?: \S{1,99}){0,4}? -p ?"),
        _option("sqlcmd|bcp|zip|unzip|mosquitto", "-P ?"),
        _option("ssh-keygen", "-[NP] "),
        _option("redis-cli", "-a "),
        _option("ldap", "-w ?"),
        _option("smbclient", r"""-U ?['"]?[\w.@/\\-]{1,99}%"""),
        _option("curl|http", r"""(?:-\w{0,4}u ?|-a |--(?:user|auth)[ =])['"]?[\w.@-]{0,99}:"""),
        _option("openssl", r"-pass\w{0,4} pass:"),
        _option("secret set", "(?:-b|--body)[ =]"),
        _option("htpasswd", r"-\w{0,3}b\w{0,3} \S{1,99} [\w.@-]{1,99} "),
        (("curl ",), r""" (?:-u|--user) ['"]?([\w-]{20,200}):(?![^\s'"])"""),
        (("securestring",), rf"(?i:ConvertTo-SecureString(?: -String)?) {_ARGUMENT}"),
    ),
    ":": (((":5432:",), r"(?m)^[\w.*-]{1,99}:5432:[\w*-]{1,63}:[\w*-]{1,63}:(\S+)$"),),
    "": ((("bearer ",), r"(?i:bearer) (?=[\w.~+/-]{0,60}[0-9]|[A-Za-z]{24})([\w.~+/=-]{12,})"),),
}

# With the characters of a token all made one, a long word is found by a plain search.
_ALIKE = bytes(ord("x" if chr(n).isalnum() or chr(n) in "_.-" else " ") for n in range(256))
_LONG_WORD = b"x" * 19


def patterns_for(lowered: str) -> list[str]:
    """The patterns whose keywords a text holds. For most texts there are none."""
    groups = [shapes for mark, shapes in _PLACES.items() if mark in lowered]
    if lowered.encode(errors="replace").translate(_ALIKE).find(_LONG_WORD) >= 0:
        groups.insert(0, _TOKENS)
    patterns = []
    for shapes in groups:
        for keywords, pattern in shapes:
            for keyword in keywords:
                if keyword in lowered:
                    patterns.append(pattern)
                    break
    return patterns


def secrets_in(text: str, pattern: str) -> Iterator[tuple[int, int]]:
    for found in re.finditer(pattern, text, re.ASCII):
        if pattern is _COOKIES:
            yield from map(re.Match.span, re.compile(_COOKIE_VALUE).finditer(text, *found.span(1)))
        else:
            yield found.span(1)
