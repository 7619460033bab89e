"""Judges one line of text as a reader would who sees nothing else, and trims it for them."""

from __future__ import annotations

import re

from branchmem.core.prose import CODE
from branchmem.core.text import one_line
from branchmem.core.words import subjects_in

WIDTH = 180

_INTERJECTION = re.compile(
    r"(?i)(?:(?:all |both )?(?:done|fixed|set|clean|green)|perfect|great|good|nice|ok|okay|sure"
    r"|yeah|yep|yup|yes|no|nope|right|correct|agreed|exactly|totally|ah|oh|hmm+|so|well|sorry|note"
    r"|found it|got it|(?:good|great|fair|nice|sharp) \w+|you(?:'re| are| were) (?:\w+ )?right"
    r"|confirmed|actually|honestly|(?:the )?(?:short|honest) (?:answer|version)|in short|summary"
    r"|tl;dr|critical|high|medium|low|\[?P\d\]?|(?:line|bug|issue|finding|fix|gap) #?\d+"
    r"|(?:looking|based on) [^,:]{1,40})(?: ?[,:!.\u2014\u2013]| -)(?: +(?:(?:and|but) )?|$)"
    r"|here(?:'s| is| are) [^:]{0,40}: (?=\S)|here's what (?:was|i) (?=(?!chang|updat)\w+ed:$)"
)
# Where in a file something is, which the next commit makes untrue.
_LINE_NUMBERS = re.compile(
    r" ?\((?:(?:at |around )?lines? ~?[\d, \u2013-]+|`?[\w./-]+:[\d,\u2013-]+`?|\+\d+ lines)\)"
    r"|(?<=\w\.\w)(\w{0,4}):\d(?:[\d\u2013-]|, ?\d)*| (?:at|on) lines? \d[\d\u2013-]*"
)
_FOLDERS = re.compile(r"(?<![\w/:.~@-])/?(?:[\w.@-]+/){2,}(?=[\w.-]+/[\w-]+\.\w{1,5}\b)")
_PROGRESS = re.compile(
    r"(?i)^(?:\S+ ){0,5}(?:tests?|suites?|checks?|lint\w*|builds?|ci|vet|fmt|cases|everything|all)"
    r"\b[^.:;]{0,50}\b(?:pass(?:e[sd]|ing)?|green|clean(?:ly)?|succeed\w*)\b"
    r"|^(?:i(?:'ve| have)? )?(?:also )?(?:committed|(?:\w+[ -])?pushed|amended|(?:re-?)?ran)\b"
    r"|\b(?:ahead of|up to date|working tree|ready (?:to|for)|no action|waiting (?:on|for))\b"
    r"|^(?:verif|staged|already done|(?:fixed|done|landed) in (?:\W?[0-9a-f]{7}|\S+$))"
    r"|\b(?:threads?|comments)\b.{0,70} (?:addressed|resolved)"
    r"|^no (?:\w+ ){0,2}(?:issues|errors|warnings|conflicts|reply|threads)\b|\ball addressed"
    r"|^(?:the )?(?:pr|branch) (?:is|should be) (?:now )?(?:clean|green|merge|good)"
    r"|^(?:(?:draft )?pr|pull request|branch|commit|recap)\b(?!.{0,8} now )"
    r"|\bbackground (?:task|agent|command|search)\b"
)
_TALK = re.compile(
    r"(?i)\?[^\w?]*$|\b(?:let me|let's|want me|would you|shall i|i'll|i will|i can|i need"
    r"|if you(?:'d)? (?:want|like|prefer)|sorry|apolog\w+|you(?:'re| were) (?:\w+ )?right"
    r"|i now have|my mistake|here's)\b"
    r"|^(?:here (?:is|are)|please|you(?:'ll|'re|'ve| should (?:now )?see)|now i|i have (?!\w+ed )"
    r"|(?:(?:now|then|just|to \w+[^,]{0,30},) )*(?:try|re-?run|run|retry|reload|restart|go ahead)"
    r"|give it|reply|took a look|next (?:run|up|step)"
    r"|i(?:'ve)? (?:\w+ly )?(?:see|dug|looked|checked|read|reviewed|went through|explored|searched"
    r"|analy[sz]ed))\b"
)
_LEANS_BACK = re.compile(
    r"(?i)(?:this|that|these|those|it|its|they|both(?!.* and )|neither|either|each|same|another"
    r"|the (?:same|other|rest|first|second|last|latter)|and|but|or|so|then|plus|otherwise|also"
    r"|however|because|instead|which|where|even|(?:i|we) also|one (?:more|other))\b"
)
# It points at something that only the conversation explains.
_POINTER = re.compile(
    r"(?i:\b(?:these|those|this(?! (?:repo|project|branch|pr)\b)|both(?!.* and )|above|below|here"
    r"|the (?:two|three|rest|same(?! \w+ as)|above)|earlier"
    r"|(?:after|of|for|to|do|in|with|like) that"
    r"|(?:option|approach|scenario|step|path|point|item|caveat|issue|finding) #?(?:\d\d?|[b-d]))\b)"
    r"|(?<!PR )#\d\d?\b|\([a-d1-9]\)|\bQ\d\b|\bOption A\b|^\W?[0-9a-f]{7}|^(?:Two|Three|Four) "
)
_PRONOUN = re.compile(r"(?i)\b(?:it|its|they|them|their)\b")
# A name from the code, a file or an option.
_NAME = re.compile(r"`|[a-z][A-Z_]\w|\w/\w+[/.]|\w\w\.[a-z]\w|(?<!\S)--\w")
_IDENTIFIER = re.compile(r"`[^`]*[a-z][A-Z_./][^`]*`|\b[a-z]+[A-Z]\w+|\w\.[a-z]{2}")
# A verb, as far as one can be known by its form.
_VERB = re.compile(
    r"(?i)\b(?:is|are|was|were|has|have|had|does|do|did|can(?:not)?|could|will|would|should|must"
    r"|now|only|never|\w+n't|\w+'s (?:an?|the|not?)|\w{2,}ed|made|(?:re)?wrote|kept|found|got)\b"
    r"|[\w`] \w{2,}[^s\W]s (?:(?:the|an?|it|its|to|on|with|from|no|each|every|all|\w+ly)\b|[`\"])"
    r"|` \w{2,}[^s\W]s\b"
)
# "Uses the cache" and "Called at the start" have their subject in the line above.
_NO_SUBJECT = re.compile(
    r"Now |[A-Z][a-z]+[^su]s (?:the|an?|that|to|all|in|on|from|if|when|`)"
    r"|[A-Z]\w+ed (?:during|by|when) "
)
_ORDER = re.compile(
    r"(?i)(?:add|allow|build|bump|change|clean|convert|create|delete|disable|document|drop|enable"
    r"|ensure|extract|fix|handle|hide|implement|improve|keep|make|migrate|move|preserve|put|refactor"
    r"|remove|rename|replace|revert|rewrite|set|show|simplify|split|support|switch|update|upgrade"
    r"|use|write) "
)
_BRACKETS = re.compile(r" \((?:[^()]|\(\))*\)")


def stands_alone(line: str) -> bool:
    """True if a line says something of things that it names, and points at no other."""
    return is_specific(line) and is_clause(line) and not (leans(line) or is_aside(line))


def is_specific(line: str) -> bool:
    """True if a line has enough subjects to tell what it is about. With a name, few will do."""
    return len(subjects_in(line)) >= (3 if has_name(line) else 5)


def has_name(line: str) -> bool:
    return bool(_NAME.search(line))


def count_names(line: str) -> int:
    """The number of names that are certainly one thing's own, unlike any word in backticks."""
    return len(_IDENTIFIER.findall(line))


def is_clause(line: str) -> bool:
    """True for an order, or a line with a subject and a verb. Other scripts are taken on trust."""
    if is_order(line) or re.search(r"(?![\x00-\u024f])\w", line):
        return True
    return bool(_VERB.search(CODE.sub("`x`", _BRACKETS.sub("", line)))) and not lacks_subject(line)


def is_order(line: str) -> bool:
    return bool(_ORDER.match(line))


def lacks_subject(line: str) -> bool:
    return bool(_NO_SUBJECT.match(line))


def leans(line: str) -> bool:
    """True if a line goes on from another, or points at something before it has named enough."""
    blanked = CODE.sub(lambda code: "x" * len(code[0]), line)
    pointer, pronoun = _POINTER.search(blanked), _PRONOUN.search(blanked)
    before_pronoun = line[: pronoun.start()] if pronoun else ""
    return bool(
        _LEANS_BACK.match(line)
        or (pointer and len(subjects_in(line[: pointer.start()])) < 5)
        or (pronoun and not has_name(before_pronoun) and len(subjects_in(before_pronoun)) < 2)
    )


def is_aside(line: str) -> bool:
    """True for a line that reports progress or talks to the person."""
    return bool(_TALK.search(line) or _PROGRESS.search(line[:100]))


def bare(line: str) -> str:
    """A line without its opening flourish, line numbers and long paths."""
    line = line.replace("\u2019", "'")
    while opening := _INTERJECTION.match(line):
        line = line[opening.end() :]
    return _FOLDERS.sub("", _LINE_NUMBERS.sub(r"\1", line))


def capital(line: str) -> str:
    """A line with a capital, unless it opens with a name from the code."""
    return line[0].upper() + line[1:] if re.match(r"[a-z']+(?:[ ,]|: )", line) else line


def shortened(text: str, width: int = WIDTH) -> str:
    """`text` on one line that fits, cut if possible at the end of a clause."""
    text = one_line(text)
    if len(text) > width:
        text = _BRACKETS.sub("", text)
    if len(text) <= width:
        return text
    breaks = re.finditer(r"; | [\u2014\u2013-] |, (?:and|so|which|but|then) |\. ", text[:width])
    ends = [
        b.start() for b in breaks if b.start() > width / 2 and not text.count("`", 0, b.end()) % 2
    ]
    return text[: ends[-1]] if ends else text[: width - 1].rsplit(" ", 1)[0].rstrip(",;:") + "…"
