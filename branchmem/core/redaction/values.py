"""Tells a secret from the code, prose and placeholders that stand where one could."""

from __future__ import annotations

import re

from branchmem.core.redaction.names import KEY, PASSWORD, VAGUE_KEY, VAGUE_PASSWORD

# A shell's variable. A password may begin with a dollar too, but is then no such name.
VARIABLE = r"\$(?:[{(]|(?:[A-Z0-9_]+|[a-z_]+(?:[A-Z][a-z]+)*|(?:[A-Z][a-z]{2,})+)\b)"
_PLACEHOLDER = (
    rf"{VARIABLE}|[{{<]|%[s(]|\[(?:redacted|private|withheld)\]|[*.x…]+$|\W*$|[~.]{{0,2}}/[a-z]+/"
)
# A call, a subscript or a dotted name.
_CODE = (
    r"[(\[&*!@]?[A-Za-z_][\w.?:>-]*[(\[<]|[(\[]|[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+\W*$"
)
# A generated password may have dots and brackets in it too, but no word.
_GENERATED = r"(?=.*[0-9])(?=.*[a-z])(?=.*[A-Z])(?!.*(?:[a-z]{4}|[A-Z]{5}|[(\[]$)).{8}"
# A word or a variable, with no more than closing brackets and stops after it.
_WORD = r"([&*:@]?(?:[A-Za-z_-]+|[a-z]+(?:_[a-z]+)+_?[0-9]{1,2}|[uif][0-9]+))[)\]}.:?]*"
# Words of a language or a schema, and the names of fields, headers and variables.
_TERM = (
    r"(?i:str|string|bytes|text|any|bool(?:ean)?|int|none|null|nil|undefined|true|false|yes|no"
    r"|required|optional|value|val|raw|input|await|new|pass(?:word|wd|phrase)?:?|pwd?|hash(?:ed)?"
    r"|(?:x-)?(?:api|access|client|private|secret)?[_-]?key|client_secret|[a-z_.-]*(?:token|_auth|credentials))"
    r"|[&*:@][A-Za-z_-]+|[a-z]+(?:_password|Password|_hash|Hash|_key|Key)|[uif][0-9]{1,3}"
    r"|Uint8Array"
)
# What follows the name of an option in a sentence.
_SMALL_WORD = (
    r"(?i)a|an|and|are|as|but|by|can|for|if|in|is|it|not|of|on|or|the|to|was|this|that|then|when"
    r"|with|from|must|will|should|does|has|have|your|also|always|never|only|still|here|there|instead"
    r"|flag|field|prompt|option|argument|parameter"
)
# What a sentence says of a password, when it does not give it.
_QUALITY = (
    r"(?i)[a-z]{2,}(?:ed|ing|ly|ble|ive|ous|ful|less|ent|ary|ory|al|ion)|okay"
    r"|(?:in|un)?(?:correct|valid|secure|safe|known|sent|kept)|wrong|right|empty|blank|weak|unset"
    r"|strong|short|long|fine|good|same|given|shown|hidden|stale|gone|lost|read|reset|public"
    r"|private|plain|plaintext|random|below|above|[bs]crypt"
)
# A word with a digit or a sign put in, as people make passwords, and not the name of a standard.
_MADE_UP = (
    r"(?!.*(?i:sha[0-9]|2fa|crypt|base64|utf|argon|pbkdf|md5|oauth|pkcs))(?=.{6})"
    r"[A-Za-z](?:[^\s/=-]{3,}[0-9][^\s/-]*|[A-Za-z]*[0-9@$][\w@$]{3,}\W?)"
)
# A short commit id, or a name with a number among its words.
_NUMBERED = r"\W*(?:[0-9a-f]{7,12}|[A-Za-z_]{3,}-?[0-9]{1,3}(?:[A-Z]?[a-z]{2}|_)[\w-]*)\W*"
_WORDS = r"(?:[a-z]{0,15}(?:[A-Z][a-z]{2,15})*|[A-Z]{1,15})[0-9]{0,4}"
_TURN = "[0-9][A-Za-z]|[A-Za-z][0-9]"
_NOT_RANDOM = r"(?:[A-Z][a-z]{2,}){3}|(?:[A-Z][a-z]{3,}){2}|^0x[0-9a-f]{1,16}$"


def is_secret(kind: str, value: str, *, literal: bool = True) -> bool:
    """Whether the value that a name is given is one. If it is not `literal`, it may be code."""
    if re.match(_PLACEHOLDER, value):
        return False
    if kind == PASSWORD:
        return True
    if re.search(" |://", value) or is_term(value):
        return False
    if kind == VAGUE_KEY:
        return _is_random(value)
    if kind == VAGUE_PASSWORD:
        return _mixes_in_digits(value) and not re.search("/|^test", value, re.IGNORECASE)
    # A lexer's token is "(" or "NUMBER". A service's is long, or mixes letters with digits.
    shortest = 16 if not literal else 6 if kind == KEY else 12
    return len(value) >= shortest or _mixes_in_digits(value)


def stands_out(kind: str, value: str) -> bool:
    """Whether a value that merely follows a name, as any word may, looks like a secret itself."""
    if re.match(_PLACEHOLDER, value) or re.search(r"://|[(\[<]", value) or is_term(value):
        return False
    is_password = kind in (PASSWORD, VAGUE_PASSWORD) and re.fullmatch(_MADE_UP, value)
    return bool(is_password) or _is_random(value)


def looks_secret(value: str) -> bool:
    """Whether a value under no name, in a text that holds secrets, is likely to be one."""
    if len(value) < 6 or not re.search("[A-Za-z]", value) or re.match(_PLACEHOLDER, value):
        return False
    is_numbered = bool(re.fullmatch(r"[A-Za-z]+[0-9]+", value))
    return not is_term(value) and (is_numbered or not is_words(value.strip("()[]{}<>")))


def is_unlike_code(word: str) -> bool:
    """Whether a word that may be of code or prose is a key, or a password as people make them."""
    if word.isalpha():
        return len(re.findall("[a-z][A-Z]", word)) > max(2, len(word) / 6) and not is_words(word)
    is_name = re.fullmatch(_NUMBERED, word) or (not word.isalnum() and is_words(word))
    return stands_out(PASSWORD, word) and not is_code(word) and not is_name


def generated_in(text: str) -> list[tuple[int, int]]:
    """The span of each word of digits and both cases of letters that no person would choose."""
    return [
        word.span()
        for word in re.finditer("[A-Za-z0-9]{12,}", text)
        if word[0] not in (word[0].lower(), word[0].upper())
        and not word[0].isalpha()
        and not re.search(_NOT_RANDOM, word[0])
        and not is_words(word[0])
    ]


def is_words(value: str) -> bool:
    """Whether a value is a name, a path or a version: words and numbers, and nothing random."""
    return all(re.fullmatch(_WORDS, piece) for piece in re.split(r"[_./:-]", value))


def word_in(value: str) -> str | None:
    """The word that a value is, if it could be a variable or part of a sentence."""
    found = re.fullmatch(_WORD, value)
    return found[1] if found else None


def is_code(value: str) -> bool:
    return bool(re.match(_CODE, value)) and not re.match(_GENERATED, value)


def is_term(word: str) -> bool:
    return bool(re.fullmatch(_TERM, word))


def is_small_word(word: str) -> bool:
    return bool(re.fullmatch(_SMALL_WORD, word))


def could_be_prose(word: str) -> bool:
    is_plain = word.isalpha() and len(word) > 3
    return not is_plain or is_small_word(word) or bool(re.fullmatch(_QUALITY, word))


def is_identifier(word: str) -> bool:
    return bool(re.fullmatch(r".*_.*|[A-Za-z][a-z]+(?:[A-Z][a-z]+)+|Secret", word))


def is_type(identifier: str) -> bool:
    return bool(
        re.search(r"^_|^Secret|(?:Str|String|Bytes|Type|Field|Input|_t|_type)$", identifier)
    )


def _is_random(value: str) -> bool:
    """Letters and digits take turns in it, or it has both and is long."""
    return any(
        len(re.findall(_TURN, run)) >= (1 if len(run) >= 20 else 3)
        for run in re.findall("[A-Za-z0-9]{10,}", value)
        if not re.search(_NOT_RANDOM, run) or len(re.findall(_TURN, run)) >= 6
    )


def _mixes_in_digits(value: str) -> bool:
    return len(value) >= 6 and bool(re.search(r"[0-9]\D|\D[0-9]", value))
