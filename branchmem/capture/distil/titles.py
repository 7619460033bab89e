"""Chooses the line of a turn that tells most to a reader who sees nothing else.

Each line gets points for the subjects that it names. It loses them where it only reports on the
work's progress, talks to the person, or leans on the sentence before it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from branchmem.core.prose import Sentence, sentences_of, split
from branchmem.core.text import one_line
from branchmem.core.words import GENERAL, is_pleasantry, subjects_in, words_of

WIDTH = 180
_FULL = 5  # subjects, beyond which a line tells no more
_GOOD = 4.5  # points of a line that needs no help from the request
_QUESTION = 110  # characters of a question that is put before its answer
_SHORT = 80  # characters of a line that goes on into the next paragraph
_READ = 60  # sentences of a message

_INTERJECTION = re.compile(
    r"(?i)(?:(?:all |both )?(?:done|fixed|set|clean|green)|perfect|great|ok|okay|sure|yeah|yep|yup"
    r"|yes|no|nope|right|correct|agreed|exactly|totally|ah|oh|hmm+|so|well|found it|got it|sorry"
    r"|(?:good|great|fair|nice) \w+|you(?:'re| are| were) (?:\w+ )?right|confirmed|actually|note"
    r"|(?:the )?short (?:answer|version)|in short|summary|tl;dr|high|medium|low|\[?P\d\]?"
    r"|honestly|(?:line|bug|issue|finding|fix) #?\d+)"
    r"(?: ?[,:!.\u2014\u2013]| -) +(?:(?:and|but) )?"
)
_PROGRESS = re.compile(
    r"(?i)^(?:\S+ ){0,5}(?:tests?|suites?|checks?|lint\w*|builds?|ci|vet|fmt|cases|everything|all)"
    r"\b[^.:;]{0,50}\b(?:pass(?:e[sd]|ing)?|green|clean(?:ly)?|succeed\w*)\b"
    r"|^(?:i(?:'ve| have)? )?(?:also )?(?:committed|(?:\w+[ -])?pushed|amended|(?:re-?)?ran)\b"
    r"|\b(?:ahead of|up to date|working tree|ready (?:to|for)|no action|waiting (?:on|for))\b"
    r"|^(?:verif|staged|already done|(?:fixed|done|landed) in \W?[0-9a-f]{7})"
    r"|\b(?:threads?|comments)\b.{0,30} (?:addressed|resolved)"
    r"|^no (?:\w+ )?(?:issues|errors|warnings|conflicts|reply)\b|\bthey're all addressed"
    r"|^(?:the )?(?:pr|branch) (?:is|should be) (?:now )?(?:clean|green|merge|good)"
    r"|^(?:pr|pull request|branch|commit)\b|\bbackground (?:task|agent|command|search)\b"
)
_TALK = re.compile(
    r"(?i)\?\W*$|\b(?:let me|let's|want me|would you|shall i|i'll|i will|i can|i need|i now have"
    r"|if you(?:'d)? (?:want|like|prefer)|sorry|apolog\w+|you're (?:\w+ )?right|my mistake)\b"
    r"|^(?:here(?:'s| is| are)|please|you(?:'ll|'re| should (?:now )?see)|now i|i have (?!\w+ed )"
    r"|(?:(?:now|then|just|to \w+[^,]{0,30},) )*(?:try|re-?run|run|retry|reload|restart|go ahead)"
    r"|give it|took a look|next (?:run|up|step)"
    r"|i (?:see|dug|looked|checked|read|reviewed|went through))\b"
)
_LEANS_BACK = re.compile(
    r"(?i)(?:this|that|these|those|it|its|they|both|neither|either|each|there|same|another|also"
    r"|the (?:same|other|only|rest|first|second|last|latter)|and|but|or|so|then|plus|otherwise"
    r"|however|because|instead|which|if|option|step|(?:i|we) also|one (?:more|other))\b"
)
# Words that point at something which only the conversation explains.
_REFERENCE = re.compile(
    r"(?i:\b(?:these|those|this|both|the (?:two|three|rest)|above|below|already|earlier|still)\b"
    r"|\b(?:your?|my|me|i (?:was|am|think|don't)|i'[dm])\b)"
    r"|#\d{1,3}\b|\b(?:[Oo]ption [A-D1-4]|Q\d)\b|^\W?[0-9a-f]{7}|^(?:Two|Three|Four) "
)
# A name from the code, a file or an option.
_NAME = re.compile(r"`|[a-z][A-Z_]\w|\w/\w+[/.]|\w\w\.[a-z]\w|(?<!\S)--\w")
# A name that is certainly one thing's own, unlike any word in backticks.
_IDENTIFIER = re.compile(
    r"(?<![\w.-])(?:[\w-]{2,}\.(?:[a-z]{1,2}|tsx|jsx|json|ya?ml|toml|java|cpp)"
    r"|[A-Za-z][a-z]+(?:[A-Z][a-z0-9]+){2,}|[a-z]{2,}[A-Z]\w+|[A-Za-z]+_\w+)(?![\w-])"
)
# What stands above a walk through an example, or above one of several choices.
_EXAMPLE = re.compile(
    r"(?i)\b(?:scenario|trace|walk(?:ing)? through|example|what you should see|steps?|timeline"
    r"|sequence|flow)\b[^.]*:$|^(?:option|alternative|approach|scenario) \w\b|^options:?$"
)
_CONCLUDES = re.compile(
    r"(?i)(?:so,? (?:yes|no)|in short|bottom line|overall|verdict|conclusion|tl;dr|net effect"
    r"|(?:the )?short answer|my (?:take|recommendation)|recommendation|i(?:'d)? recommend"
    r"|i found)\b"
)
_REVIEW = re.compile(
    r"(?i)(?:^/?|\b(?:you|please|now|do an?) )(?:code[ -])?review\b(?! (?:comm|thread|find|feed))"
)
_REVIEWED = re.compile(r"(?:\b(?:PR|pr) #?|/pull/)(\d+)|Review: `([\w./-]+)`")
# A plan's heading that could be any plan's.
_CHORES = re.compile(r"(?i)\b(?:issues|fixes|changes|feedback|findings|comments)$")
# An item such as "Uses the cache", whose subject is in the line above the list.
_NO_SUBJECT = re.compile(r"Now |[A-Z][a-z]+[^s]s (?!are|now|were|have)")
# A verb, as far as one can be known by its form.
_CLAUSE = re.compile(
    r"(?i)\b(?:is|are|was|were|has|have|does|do|can(?:not)?|will|would|should|must|now|only|never"
    r"|\w+n't|\w{2,}ed)\b|[\w`] \w{2,}[^s\W]s (?:the |an? |it |to |on |with |from |no |`|\w+ly)"
)
# It announces what does not follow, or is the end of a sentence that a block of code broke.
_DANGLING = re.compile(r"[^`]:$|^(?:for|to|in|with|which|and|or|so) ")
# A word or two, or a label with its value.
_FRAGMENT = re.compile(r"[!-~]+(?: [!-~]+)?|[^:]{1,25}: \S+(?: \S+)?")
_CODE = re.compile(r"`[^`]*`")
_CHANGE = re.compile(
    r"(?i)^(?:(?:the )?fix: |i(?:'ve| have)? (?:\w+ly )?)?(?:\w{2,}[^e\W]ed|made|(?:re)?wrote)\b"
    r"|(?<=\S )(?:now|no longer) \w|[:\u2014-] (?:add|remov|replac|renam|chang|mov)ed\b"
)
_CAUSE = re.compile(
    r"(?i)\b(?:root cause|(?:cause|bug|problem|issue|reason|culprit)(?::| is| was)|caused by)"
)
_ASKING = re.compile(
    r"(?i)^(?:/[\w:-]+ )?(?:(?:ok|okay|yes|yeah|yep|no|now|so|and|also|but|then|hmm+|oh|please"
    r"|just|cool|great|(?:can|could|would) (?:you|we)|let'?s|i think|we (?:should|need to)"
    r"|i (?:want|need|would like)(?: you)? to|question)\b[ ,.:!]*)*"
)
_ORDER_TO_CHANGE = re.compile(
    r"(?i)(?:add|allow|build|bump|change|clean|convert|create|delete|disable|document|drop|enable"
    r"|ensure|extract|fix|handle|hide|implement|improve|make|migrate|move|refactor|remove|rename"
    r"|replace|revert|rewrite|show|simplify|split|support|switch|update|upgrade|use|write)\b"
)
_ORDER_TO_LOOK = re.compile(r"(?i)(?:check|compare|debug|explain|find|investigate|review)\b")
_POINTS_ELSEWHERE = re.compile(r"(?i)\b(?:this|that|it|them|these|those|i|we|you)\b")
# Where in a file something is, which the next commit makes untrue.
_LINE_NUMBERS = re.compile(
    r" ?\((?:(?:at |around )?lines? ~?[\d, \u2013-]+|`?[\w./-]+:[\d,\u2013-]+`?)\)"
    r"|(?<=\w\.\w)(\w{0,4}):\d[\d,\u2013-]*(?<!,)| (?:at|on) lines? \d[\d\u2013-]*"
)
_FOLDERS = re.compile(r"(?<![\w/:.~-])/?(?:[\w.@-]+/){2,}(?=[\w.-]+/[\w-]+\.\w{1,5}\b)")


class _Line(NamedTuple):
    points: float
    text: str


class _Turn(NamedTuple):
    # The subjects of its request.
    about: set[str]
    changed: bool
    has_question: bool


def title_of(
    request: str,
    answers: Sequence[str],
    *,
    commits: Sequence[str] = (),
    files: Sequence[str] = (),
    apart: Sequence[str] = (),
) -> str:
    """The best line of a turn, or an empty text if none names a subject.

    `commits` are subjects. If the turn changed `files`, what it changed counts more than why.
    The sentences in `apart` are told elsewhere.
    """
    changed = bool(files or commits)
    asked = _asked(request, changed)
    turn = _Turn(words_of(request) - GENERAL, changed, asked.points >= 2 and asked.text[-1] == "?")
    lines = [
        _Line(points + 0.1 * number, text)
        for number, answer in enumerate(answers)
        for points, text in _statements(answer, turn, apart)
    ]
    best = max(lines, key=lambda line: line.points, default=_Line(0, ""))
    last = "".join(answers[-1:])
    is_whole = best.points > 0 and is_all_of(last, best.text)
    if changed:
        return (
            best.text
            if is_whole
            else of_commits(commits) or _of_change(best, asked, request, files)
        )
    if best.points > 0 and _REVIEW.search(request[:_QUESTION]):
        return _of_review(best.text, request, last)
    return best.text if is_whole else _with_subject(_of_finding(best, asked, last), request, last)


def is_all_of(answer: str, title: str) -> bool:
    """True if a title is all of a short answer, and so the agent's own title for its work."""
    is_short = 0 < len(answer) <= min(WIDTH, len(title) + 30)
    is_its_own = bool(subjects_in(title)) and words_of(title) <= words_of(answer)
    return is_short and is_its_own and not _leans(title)


def stands_alone(title: str) -> bool:
    """True if a title names a thing in the code, or several subjects, and points at no other."""
    title = title.partition(" (about `")[0]
    words = _CODE.sub("", title)
    is_open = _leans(title) or _REFERENCE.search(words) or _PROGRESS.search(title)
    least = 3 if _NAME.search(title) else 6
    return not is_open and bool(_CLAUSE.search(title)) and len(subjects_in(title)) >= least


def in_files(text: str, files: Sequence[str]) -> str:
    """A line with the names of the changed files, unless it has one of them."""
    names = list(dict.fromkeys(map(os.path.basename, files)))
    if not (text and names) or any(name in text for name in names):
        return text
    # A fault that the line tells of may lie in another file than was changed.
    link = "in" if _CHANGE.match(text) or " now " in text else "changed"
    return f"{text.rstrip('.')} ({link} {', '.join(names[:3])}{', …' if names[3:] else ''})"


def for_request(activity: str, request: str) -> str:
    """A plain request as it is, or else what was done and the words that it was done for."""
    line = any_line_of(request, subjects=1)
    is_plain = line[:1].isupper() and not (_POINTS_ELSEWHERE.search(line) or "?" in line)
    if is_plain and len(subjects_in(line)) > 1:
        return line
    lines = (_ASKING.sub("", each.text.lstrip("- "), 1) for each in sentences_of(request)[:4])
    line = max(lines, key=lambda each: min(len(subjects_in(each)), 3), default="").lstrip("- ")
    is_telling = subjects_in(line) or len(line.split()) > _FULL
    return f"{activity}, asked: {shortened(line, _QUESTION)}" if is_telling else activity


def of_choices(answers: Sequence[Sequence[str]]) -> str:
    """The question and the person's answer that say most, or an empty text if none says much."""
    lines = [_Line(3, "")]
    for question, answer in answers:
        asked = next((each for each in split(question) if each.endswith("?")), question)
        chosen = answer.replace(" (Recommended)", "").partition("\n")[0]
        points = min(len(subjects_in(asked)), _FULL) + min(len(subjects_in(chosen)), _FULL)
        text = shortened(f"{shortened(asked, _QUESTION)} The user said: {chosen}")
        lines.append(_Line(points - _FULL * ("?" in chosen), text))
    return max(lines, key=lambda line: line.points).text


def any_line_of(*texts: str, subjects: int) -> str:
    """The first sentence in these texts that names so many subjects, for want of a better title."""
    lines = (each.text for text in texts for each in sentences_of(text.replace("```", "")))
    telling = (line for line in lines if len(subjects_in(line)) >= subjects and line[-1] != ":")
    telling = (line for line in telling if not (subjects and _is_aside(line)))
    return shortened(next(telling, ""))


def heading_of(plan: str) -> str:
    """A plan's own title, or else its best line."""
    for sentence in sentences_of(plan)[:3]:
        text = re.sub(r"(?i)^(?:implementation )?plan ?[:\u2014-] *", "", sentence.text)
        if sentence.is_heading and subjects_in(text):
            aim = title_of("", [plan.partition(sentence.text)[2]]) if _CHORES.search(text) else ""
            return shortened(f"{text}: {aim}" if aim else text)
    return title_of("", [plan])


def shortened(text: str, width: int = WIDTH) -> str:
    """`text` on one line that fits, cut if possible at the end of a clause."""
    text = one_line(text)
    if len(text) > width:
        text = re.sub(r" \((?:[^()]|\(\))*\)", "", text)
    if len(text) <= width:
        return text
    breaks = re.finditer(r"; | [\u2014\u2013-] |, (?:and|so|which|but|then) |\. ", text[:width])
    ends = [
        b.start() for b in breaks if b.start() > width / 2 and not text.count("`", 0, b.end()) % 2
    ]
    return text[: ends[-1]] if ends else text[: width - 1].rsplit(" ", 1)[0].rstrip(",;:") + "…"


def _of_change(best: _Line, asked: _Line, request: str, files: Sequence[str]) -> str:
    """The order that was carried out, the best statement, or the fault that was reported."""
    if asked.points > max(best.points / 2 - 0.5, 0):
        return asked.text
    if stands_alone(best.text) and (_CHANGE.search(best.text) or _CAUSE.search(best.text)):
        return best.text if _NAME.search(best.text) else in_files(best.text, files)
    for sentence in sentences_of(request)[:3]:
        text = _bare(sentence.text)
        is_prose = re.fullmatch(r"[\w`][^{}=?]*", text) and len(text.split()) > 2
        if is_prose and stands_alone(text) and not re.search(r"\d:\d|://|->|:.*:", text):
            return shortened(f"Addressed: {text.rstrip(':')}")
    return in_files(best.text, files) if best.points > 0 else ""


def _of_review(line: str, request: str, answer: str) -> str:
    """A review's best statement, marked so that it is not taken for a change that was made."""
    found = _REVIEWED.search(f"{request[:_QUESTION]}\n{answer[:400]}")
    what = f" of {found[2] or f'PR #{found[1]}'}" if found else ""
    return f"Review{what}: {line.removeprefix('Title: ')}"


def _with_subject(line: str, request: str, answer: str) -> str:
    """A line that names nothing in the code, with the name that its turn opens with."""
    opening = [*sentences_of(request)[:1], *sentences_of(answer)[:4]]
    name = _IDENTIFIER.search(" ".join(each.text for each in opening))
    if not (line and name) or _IDENTIFIER.search(line) or stands_alone(line):
        return line
    return f"{line.rstrip('.')} (about `{name[0]}`)"


def _of_finding(best: _Line, asked: _Line, answer: str) -> str:
    """The best statement, after the request if it says little without that."""
    is_question = asked.text.endswith("?")
    if best.points <= 0:
        opening = (each.text for each in sentences_of(answer)[:2] if is_question)
        return shortened(" ".join([asked.text, *(t for t in opening if not _TALK.search(t))]))
    shared = words_of(asked.text) & words_of(best.text) - GENERAL
    is_vague = (best.points < _GOOD or not _NAME.search(best.text)) and len(shared) < 2
    # A question that points at the talk before it adds nothing to a full statement.
    if (
        _REFERENCE.search(asked.text)
        and len(subjects_in(best.text)) >= _FULL
        and not _leans(best.text)
    ):
        return best.text
    if not (is_vague or _leans(best.text)) or asked.points < 2 or len(asked.text) > _QUESTION:
        return best.text
    verdict = re.match(r"\W*(Yes|No)(?:[,.!]| [\u2014-])", answer)
    lead = asked.text if is_question else f"{asked.text.rstrip('.!')}:"
    if is_question and verdict:
        lead += f" {verdict[1]}."
    return shortened(f"{lead} {best.text}", WIDTH + _QUESTION // 2)


def _statements(answer: str, turn: _Turn, apart: Sequence[str]) -> Iterator[_Line]:
    """Each sentence of an answer that states something, with what completes it."""
    sentences, passed = sentences_of(answer)[:_READ], 0
    sentences = [each for each in sentences if not any(told[:60] in each.text for told in apart)]
    for at, sentence in enumerate(sentences):
        text = _bare(sentence.text)
        if not subjects_in(text) or _is_aside(text) or sentence.is_quoted:
            continue
        whole = _completed(text, sentence, sentences[at + 1 :])
        above = _bare(sentence.under).rstrip(":")
        is_partial = sentence.is_item and (_NO_SUBJECT.match(text) or len(whole) < _SHORT)
        if is_partial and (subjects_in(above) or _CHANGE.match(above)) and not _is_aside(above):
            text = whole = f"{above}: {whole}"
        points = _points(replace(sentence, text=text), whole, passed, turn)
        # A bare verdict leaves the first place to the sentence that gives its reason.
        passed += points > 1 and not sentence.is_heading and len(subjects_in(text)) > 2
        yield _Line(points, _capital(shortened(whole.rstrip(":"))))


def _points(sentence: Sentence, whole: str, passed: int, turn: _Turn) -> float:
    """How much a sentence tells, as `whole` completes it, after `passed` other statements."""
    text, is_first = sentence.text, not passed
    concludes = _CONCLUDES.match(text) or _CONCLUDES.fullmatch(sentence.under.rstrip(":"))
    names_cause = _CAUSE.search(text) or (sentence.opens and _CAUSE.search(sentence.under))
    gains = (
        sum(min(len(subjects_in(each)), _FULL) for each in (text, whole)) / 2,
        min(len(turn.about & words_of(whole)), 3) / 2,
        1 if _CLAUSE.search(text) or not text.isascii() else 0,
        2 if stands_alone(whole) else 0,
        2 if names_cause else 0,
        2.5 if concludes and not turn.changed else 0,
        3 if turn.changed and _CHANGE.search(text) else 0,
        # An answer leads with its point, while a list of changes may have it anywhere.
        1 if is_first and not (turn.changed or sentence.is_item) else 0,
    )
    losses = (
        min(passed, 6) * (0.8 if turn.changed else 1.2),
        # The first may lean on the question, which is then put before it.
        3 if _leans(text) and not (is_first and turn.has_question) else 0,
        2 if _REFERENCE.search(_CODE.sub("", text)) else 0,
        (0.9 if turn.changed or is_first else 2.5) if sentence.is_item else 0,
        2 if sentence.is_heading else 0,
        5 if _is_detail(sentence) else 0,
        3 if _DANGLING.search(whole) or _FRAGMENT.fullmatch(whole) else 0,
    )
    return sum(gains) - sum(losses)


def _is_detail(sentence: Sentence) -> bool:
    """True for a table's row, a step of an example, one of several options, or a quotation."""
    is_listed = sentence.is_item or not sentence.under.endswith(":")
    return bool(
        sentence.is_row
        or (is_listed and _EXAMPLE.search(sentence.under))
        or _EXAMPLE.match(sentence.text)
        or re.fullmatch(r'["\u201c][^"]*["\u201d]', sentence.text)
    )


def _leans(text: str) -> bool:
    return bool(_LEANS_BACK.match(text))


def _bare(text: str) -> str:
    """A sentence without its opening flourish, line numbers and long paths."""
    while opening := _INTERJECTION.match(text):
        text = text[opening.end() :]
    text = re.sub(r"(?i)^here(?:'s| is| are) [^:]{0,40}: (?=\S)", "", text.replace("\u2019", "'"))
    text = re.sub(r"(?i)^here's what (?:was|i) (?=(?!chang|updat)\w+ed:$)", "", text)
    return _FOLDERS.sub("", _LINE_NUMBERS.sub(r"\1", text))


def _is_aside(text: str) -> bool:
    """True for a sentence that reports progress or talks to the person."""
    return bool(_TALK.search(text) or _PROGRESS.search(text[:100]))


def _completed(text: str, sentence: Sentence, later: list[Sentence]) -> str:
    """A sentence with the code or list that it announces, or with the next one if it is short."""
    if sentence.code:
        fits = text.endswith(":") and "\n" not in sentence.code
        return f"{text} `{sentence.code}`" if fits and len(text + sentence.code) < WIDTH else text
    announces = text.endswith(":") or sentence.is_heading
    whole = f"{text.rstrip(':')}:" if announces else text
    for each in later:
        more = _bare(each.text)
        if announces and each.is_item and not each.opens:
            continue
        is_prose = not (each.is_item or sentence.is_item)
        is_continued = len(whole) < _SHORT and (is_prose or not each.opens)
        is_next = each.under == sentence.text or each.is_item if announces else is_continued
        if (
            not is_next
            or each.is_heading
            or each.is_row
            or each.is_quoted
            or _is_aside(more)
            or is_pleasantry(more)
        ):
            break
        is_enough = len(whole) + len(more) >= WIDTH and len(subjects_in(whole)) >= 2
        if (is_enough or more.endswith(":")) and not whole.endswith(":"):
            break
        whole += (" " if whole[-1] in ':.!"' else "; ") + more
        if len(whole) > WIDTH or each.code:
            break
    return whole


def of_commits(subjects: Sequence[str]) -> str:
    """The subjects that say something, as many as fit."""
    title = ""
    for subject in dict.fromkeys(subjects):
        is_telling = len(subjects_in(subject)) >= 2 and len(subject.split()) >= 3
        is_gits = subject.startswith(("Merge ", "fixup! ", "squash! "))
        if is_telling and not is_gits and (not title or len(title) + len(subject) < WIDTH - 2):
            title += f"; {subject}" if title else subject
    return shortened(title)


def _asked(request: str, changed: bool) -> _Line:
    """The order or question in a request that says best what is wanted. It may be empty."""
    lines = [_Line(0, "")]
    for at, sentence in enumerate(sentences_of(request)[:8]):
        text = _FOLDERS.sub("", _ASKING.sub("", sentence.text, 1)).rstrip(":")
        points = min(len(subjects_in(text)), _FULL) - at * 0.7
        if (_ORDER_TO_CHANGE if changed else _ORDER_TO_LOOK).match(text):
            points -= 2 * bool(_POINTS_ELSEWHERE.search(text))
            lines.append(_Line(points, _capital(shortened(text.rstrip(" ?")))))
        elif text.endswith("?") and len(text) <= _QUESTION and not changed:
            text = re.sub(r"(?i)^(?:(?:ok|so|and|but|also|hmm+|q|question)\W+)+", "", sentence.text)
            lines.append(_Line(points, _capital(text)))
    return max(lines, key=lambda line: line.points)


def _capital(text: str) -> str:
    """`text` with a capital, unless it opens with a name from the code."""
    return text[0].upper() + text[1:] if re.match(r"[a-z']+[ ,]", text) else text
