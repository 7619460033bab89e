"""Finds the secrets that are known by where they stand: in a URL, a header, a call or a command."""

from __future__ import annotations

import re

from branchmem.core.redaction.values import VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_DIGIT_AHEAD = r"(?=[\w-]{0,60}[0-9])"
# A word of a command line that is no variable, placeholder or option. In quotes it may hold spaces.
_ARGUMENT = (
    rf"""(?:\\?['"])?(?![\s<\[{{%-]|{VARIABLE})"""
    r"""((?<=')[^'\n]{1,200}(?=')|(?<=")[^"\n\\]{1,200}(?=\\?")|[^\s'"`\\|;&][^\s'"`\\]*)"""
)
# Further words of the same command, up to the space before an option.
_FURTHER = r"(?: (?:[^\n|;&]|(?<=\\)\n){0,300}?)?[ \t]"
_STRING = rf"""\\?['"](?![<\[{{%]|{VARIABLE})([^\s'"\\]{{1,200}})\\?['"]"""


def _option(programs: str, option: str) -> tuple[tuple[str, ...], str]:
    """The shape of a password that these programs take after an option. A port is none."""
    pattern = rf"\b(?:{programs})\w{{0,9}}(?:\.exe)?{_FURTHER}{option}(?![0-9.]+:[0-9]){_ARGUMENT}"
    return tuple(programs.lower().split("|")), pattern


# A header, or curl's option, any of whose long values may be the session.
_COOKIES = r"""(?:(?i:cookie)\\?['"]?(?:[:=,] ?| )| -b )\\?['"]?(?=[\w.-]{1,60}=)([^\n'"]+)"""
_KUBERNETES_DATA = r"(?m)^(?:data|stringData):\r?\n((?: .*\n?)+)"
# Keywords in lower case, then a pattern whose first group is the secret. They are looked for only
# in a text that has the mark which they stand under.
_PATTERNS = {
    "@": (
        (
            ("://",),
            rf"""://[^\s:/'"]{{0,200}}:(?![<{{*]|{VARIABLE}|%[s(]|[0-9]{{1,5}}[/?,])"""
            r"""([^\s/'"]{1,2000})@""",
        ),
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
    ":": (
        ((":5432:",), r"(?m)^[\w.*-]{1,99}:5432:[\w*-]{1,63}:[\w*-]{1,63}:(\S+)$"),
        (("kind: secret",), _KUBERNETES_DATA),
    ),
    "hook": (
        (
            ("hooks.slack.com/", "/api/webhooks/", ".webhook.office.com/"),
            r"(?:hooks\.slack\.com/\w{1,20}|discord(?:app)?\.com/api/webhooks"
            r"|\.webhook\.office\.com/\w{1,20})/([\w/@+-]{20,})",
        ),
    ),
    "": (
        (("bearer ",), r"(?i:bearer) (?=[\w.~+/-]{0,60}[0-9]|[A-Za-z]{24})([\w.~+/=-]{12,})"),
        (
            ("otp", "one-time code", "verification code", "2fa code"),
            r"(?i)(?:\b[ht]?otp|(?:otp|one-time|verification|2fa) code)(?: is)?\W{1,6}(\d{6,8})\b",
        ),
    ),
}
# Where a pattern finds a list, the pattern for each secret in it.
_ITEMS = {
    _COOKIES: r"=([\w%+/.:|~-][\w%+/=.:|~-]{19,})",
    _KUBERNETES_DATA: r"""(?m)^ +(?:[\w.-]+: +)?['"]?(?![$<{\[|>#])([^\s'"]+)(?<!:)['"]?$""",
}


def patterns_for(lowered: str) -> list[str]:
    """The patterns whose keywords a text holds. For most texts there are none."""
    return [
        pattern
        for mark, patterns in _PATTERNS.items()
        if mark in lowered
        for keywords, pattern in patterns
        if any(map(lowered.__contains__, keywords))
    ]


def secrets_in(text: str, pattern: str) -> Iterator[tuple[int, int]]:
    """The span of each secret that one of those patterns finds."""
    for found in re.finditer(pattern, text, re.ASCII):
        if items := _ITEMS.get(pattern):
            yield from (item.span(1) for item in re.compile(items).finditer(text, *found.span(1)))
        else:
            yield found.span(1)
