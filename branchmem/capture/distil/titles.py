"""Makes the title that tells most of a turn to a reader who sees nothing else.

That is the answer's best statement, if it is clear. If not, the request gives it a subject, or the
changed files do. A title that is still unclear needs the turns before it, and says so.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from branchmem.capture.distil import lines
from branchmem.capture.distil.lines import WIDTH, bare, capital, is_aside, shortened, stands_alone
from branchmem.capture.distil.statements import (
    CHANGED,
    CLEAR,
    FAULTED,
    FOUND,
    USABLE,
    Statement,
    best_in,
    best_of,
)
from branchmem.core.prose import each_sentence, split
from branchmem.core.redaction import MASK
from branchmem.core.words import GENERAL, is_pleasantry, subjects_in, words_of

_FULL = 5  # subjects, beyond which a request tells no more
_TELLING = 3  # points of a request that says what it is about
_QUESTION = 120  # characters of a question that is put before its answer

_REVIEW = re.compile(
    r"(?i)(?:^/?|\b(?:you|please|now|do an?|agents?) )(?:code[ -])?review(?:ing)?\b"
    r"(?!(?: \w+){0,2} (?:comm|thread|find|feed))"
)
# A commit's subject that says who asked for a change, and not what it is.
_AFTER_REVIEW = re.compile(r"(?i)^[^;,]*\b(?:address|fix)\b[^;,]*\b(?:review|feedback)\b[^;,]*$")
_REVIEWED = re.compile(r"(?:\b(?:PR|pr) #?|/pull/)(\d+)|Review: `([\w./-]+)`")
_ASKING = re.compile(
    r"(?i)^(?:/[\w:-]+ )?(?:(?:ok|okay|yes|yeah|yep|no|now|so|and|also|but|then|hmm+|oh|please"
    r"|just|cool|great|q|question|i think|let'?s|(?:can|could|would) you"
    r"|we (?:should|need to)|i (?:want|need|would like)(?: you)? to)\b[ ,.:!-]*)*"
)
_ASKS = re.compile(r"\?$|^(?:Why|How|What|Where|Which|Does|Is|Are) ")
_SHELL = re.compile(r"(?m)^(?:\S+ on .*\n)?[$\u276f] ")
_PASTED = re.compile(r"^[\[=-]|[{}]|\w=|\d:\d\d|:.*:.*:")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+[,.?!]?(?!\S)")


class Title(NamedTuple):
    text: str = ""
    # False if it cannot be understood without the turns before it.
    is_clear: bool = False


def title_of(
    request: str,
    answers: Sequence[str],
    *,
    commits: Sequence[str] = (),
    files: Sequence[str] = (),
    apart: Sequence[str] = (),
) -> Title:
    """The title of a turn. It is empty if no line names a subject.

    `commits` are subjects. If the turn changed `files`, what it changed counts more than why.
    The sentences in `apart` are told elsewhere.
    """
    # A review may be written to a file, and is no change for that.
    is_review = _REVIEW.search(request[:_QUESTION]) and all("review" in f.lower() for f in files)
    result = CHANGED if commits else FAULTED if is_review else CHANGED if files else FOUND
    about = words_of(" ".join([request, *map(os.path.basename, files)])) - GENERAL
    best, last = best_in(answers, result, about, apart), "".join(answers[-1:])
    if result is FAULTED and best.points > 0:
        found = _REVIEWED.search(f"{request[:_QUESTION]}\n{last[:400]}")
        what = f" of {found[2] or f'PR #{found[1]}'}" if found else ""
        return Title(f"Review{what}: {best.text}", best.points >= CLEAR)
    # What follows "Done" or "Fixed" is a reply, and leaves it to the request to say where.
    is_reply = files and words_of(last.partition(" ")[0]).isdisjoint(words_of(best.text))
    if is_all_of(last, best.text) and not is_reply:
        return Title(best.text, True)
    if subjects := of_commits(commits):
        is_vague = _AFTER_REVIEW.search(subjects) and best.points >= CLEAR
        return Title(f"{subjects}: {best.text}" if is_vague else subjects, True)
    if files:
        return _of_change(best, request, files)
    # The last answer may only acknowledge a notification.
    told = (answer for answer in reversed(answers) if words_of(best.text) <= words_of(answer))
    return _of_finding(best, request, next(told, last))


def is_all_of(answer: str, title: str) -> bool:
    """True if a title is all of a short answer, and so the agent's own title for its work."""
    is_short = 0 < len(answer) <= min(WIDTH, len(title) + 30)
    is_its_own = bool(subjects_in(title)) and words_of(title) <= words_of(answer)
    return is_short and is_its_own and not (lines.leans(title) or MASK in title)


def of_commits(subjects: Sequence[str]) -> str:
    """The subjects that say something, as many as fit."""
    title = ""
    for subject in dict.fromkeys(subjects):
        is_telling = len(subjects_in(subject)) >= 2 and len(subject.split()) >= 3
        is_gits = subject.startswith(("Merge ", "fixup! ", "squash! "))
        if is_telling and not is_gits and (not title or len(title) + len(subject) < WIDTH - 2):
            title += f"; {subject}" if title else subject
    return shortened(title)


def of_choices(answers: Sequence[Sequence[str]]) -> str:
    """The question and the person's answer that say most, or an empty text if none says much."""
    choices = [Statement(_TELLING)]
    for question, answer in answers:
        asked = next((each for each in split(question) if each.endswith("?")), question)
        chosen = answer.replace(" (Recommended)", "").partition("\n")[0]
        text = shortened(f"{shortened(asked, _QUESTION)} The user said: {chosen}")
        choices.append(Statement(_told(asked) + _told(chosen) - _FULL * ("?" in chosen), text))
    return best_of(choices).text


def heading_of(plan: str) -> str:
    """A plan's own title, with its aim if that says little. Or else its best statement."""
    for sentence in islice(each_sentence(plan), 3):
        text = re.sub(r"(?i)^(?:implementation )?plan ?[:\u2014-] *", "", sentence.text)
        if sentence.is_heading and subjects_in(text):
            aim = (
                "" if _told(text) > 2 else any_line_of(plan.partition(sentence.text)[2], subjects=3)
            )
            return shortened(f"{text}: {aim}" if aim else text)
    return gist_of(plan)


def gist_of(text: str) -> str:
    """The best statement of a plan or a report. It may be empty."""
    return best_in([text], FOUND, set()).text


def for_request(activity: str, request: str, branch: str | None) -> Title:
    """The title of a turn without an answer: what it was asked, and what it did for that."""
    asked = best_of(_requests(request))
    if asked.points < 2:
        is_named = branch and len(words_of(branch) - GENERAL) > 2
        return Title(f"{activity}, on the branch {branch}" if is_named else activity)
    return Title(f"{activity}, asked: {shortened(asked.text, _QUESTION)}", asked.points >= _TELLING)


def after(proposal: str, files: Sequence[str]) -> str:
    """The title of a change that was made on a bare "yes", from that of the turn before it."""
    return f"Changed {_names(files)} after: {proposal}"


def any_line_of(*texts: str, subjects: int) -> str:
    """The first statement in these texts with so many subjects, for want of a better title."""
    found = (each for text in texts for each in each_sentence(text.replace("```", "")))
    stated = (each.text for each in found if not (each.is_row or each.is_heading))
    telling = (line for line in stated if _told(line) >= subjects and line[-1] != ":")
    return shortened(next((line for line in telling if not is_aside(line)), ""))


def _of_change(best: Statement, request: str, files: Sequence[str]) -> Title:
    """The order that was carried out, the best statement, or the fault that was reported."""
    asked = list(_requests(request))
    wishes = (Statement(points, re.sub(r"^C(?:an|ould) we ", "", text)) for points, text in asked)
    order = best_of(each for each in wishes if lines.is_order(each.text))
    if order.points > max(best.points - CLEAR + 1, min(best.points, _TELLING - 0.5), 0):
        return _in_files(capital(order.text.rstrip(" ?")), files, order.points >= _TELLING)
    fault = best_of(each for each in asked[:2] if stands_alone(each.text))
    if fault.text and best.points < CLEAR + 1 and not re.match(r"(?:I|We|If|Can)\b", fault.text):
        return Title(shortened(f"Addressed: {fault.text}"), True)
    title = _in_files(best.text if best.points > USABLE else "", files, best.points >= CLEAR)
    topic = _topic_of(asked)
    if title.text and topic.text and not title.is_clear:
        return _after_request(topic, title.text)
    return title


def _in_files(line: str, files: Sequence[str], is_clear: bool) -> Title:
    """A line with the names of the changed files, unless it says where it is without them."""
    is_placed = any(os.path.basename(path) in line for path in files)
    is_named = lines.is_order(line) or lines.count_names(" ".join(line.split()[:5]))
    if is_placed or not line or (is_clear and is_named):
        return Title(line, is_clear)
    # A fault that the line tells of may lie in another file than was changed.
    link = "in" if CHANGED.search(line) or lines.is_order(line) else "changed"
    return Title(f"{line.rstrip('.')} ({link} {_names(files)})", is_clear)


def _names(files: Sequence[str]) -> str:
    names = list(dict.fromkeys(map(os.path.basename, files)))
    return ", ".join(names[:3]) + (", …" if names[3:] else "")


def _of_finding(best: Statement, request: str, answer: str) -> Title:
    """The best statement or, if that says little alone, the request and how its answer opens."""
    requests = list(_requests(request))
    asked = best_of(r for r in requests if _ASKS.search(r.text) and len(r.text) <= _QUESTION)
    if asked.points < _TELLING and best.points < CLEAR:
        asked = best_of([asked, _topic_of(requests)])
    opening = _opening_of(answer, request.count("?") < 2)
    if _told(opening) < _FULL and not words_of(best.text) <= words_of(opening):
        opening += f" {best.text}"
    topic = words_of(asked.text) - GENERAL
    is_to_the_point = asked.points < _TELLING or 3 * len(topic & words_of(best.text)) > len(topic)
    is_enough = best.points >= CLEAR and is_to_the_point
    if opening and asked.points >= 1 and not is_enough:
        return _after_request(asked, opening)
    text = f"Proposed: {best.text}" if lines.is_order(best.text) else best.text
    return Title(text if best.points > USABLE else "", best.points >= CLEAR)


def _topic_of(requests: Iterable[Statement]) -> Statement:
    """The sentence of a request that can give a reply its subject. It may be empty."""
    return best_of(
        each for each in requests if each.points > _TELLING and len(each.text) <= _QUESTION
    )


def _after_request(asked: Statement, reply: str) -> Title:
    lead, is_question = asked.text.rstrip(".!?:"), bool(_ASKS.search(asked.text))
    text = f"{lead}? {reply}" if is_question else f"Asked: {lead}. Answer: {reply}"
    is_clear = is_question and asked.points >= _TELLING and not lines.leans(lead)
    return Title(shortened(text, WIDTH + _QUESTION // 2), is_clear)


def _opening_of(answer: str, has_one_question: bool) -> str:
    """An answer's verdict, and its next sentence if that is all it says."""
    verdict = re.match(r"\W*(Yes|No)(?:[,.!]| [\u2014-]|$)", answer)
    opening = f"{verdict[1]}." if verdict and has_one_question else ""
    for sentence in islice(each_sentence(answer), 3):
        text = bare(sentence.text)
        if sentence.is_item or text.endswith(":") or _told(opening) >= _TELLING:
            break
        if not (sentence.is_heading or is_aside(text) or is_pleasantry(text)):
            opening += f" {capital(text)}"
    return opening


def _requests(request: str) -> Iterator[Statement]:
    """The sentences that the person typed first, with points for saying what they are about."""
    for at, sentence in enumerate(islice(each_sentence(_SHELL.split(request, 1)[0]), 8)):
        text = capital(shortened(bare(_ASKING.sub("", sentence.text, 1)).rstrip(":")))
        # From the first line of a log or of code on, all is pasted.
        if _PASTED.search(text) or 2 * len(_PLAIN_WORD.findall(text)) < len(text.split()) - 1:
            return
        if text and not sentence.is_quoted:
            points = _told(text) + lines.has_name(text) - 2.5 * lines.leans(text) - 0.5 * at
            yield Statement(points, text)


def _told(text: str) -> int:
    return min(len(subjects_in(text)), _FULL)
