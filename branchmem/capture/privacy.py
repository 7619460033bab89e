"""Decides what of an event may be written down, and cuts it to size."""

from __future__ import annotations

import json
import os

from branchmem.core.redaction import redact, redact_spans

WITHHELD = "[withheld]"
# Characters kept of a prompt or a final message, and of any one text in a tool call.
MESSAGE = 8000
OUTPUT = 4000

_ITEMS = 40
_DEPTH = 4
# How far past a cut the text is still searched for secrets: further than any reaches.
_MARGIN = 8000
# What we told the agent, and what its client added to the person's words.
_INJECTED = ("branchmem-notes", "hook_context", "system-reminder", "task-notification")

_KEY_ENDINGS = (".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore")
_KEY_NAMES = (
    *(".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".dev.vars"),
    *(".git-credentials", "credentials.json", ".credentials.json"),
)
_KEY_BEGINNINGS = (".env.", ".env-", ".env_", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_KEY_PATHS = (".aws/credentials", ".kube/config", ".docker/config.json")
_HARMLESS = (".example", ".sample", ".template", ".dist", ".pub", "process.env", "meta.env")


def holds_secrets(path: str) -> bool:
    """Whether a path, or a pattern for one, names a `.env` or key file."""
    path = path.lower().replace("\\", "/").rstrip("*")
    name = path.rpartition("/")[2]
    return not name.endswith(_HARMLESS) and (
        name.endswith(_KEY_ENDINGS)
        or name.startswith(_KEY_BEGINNINGS)
        or name in _KEY_NAMES
        or path.endswith(_KEY_PATHS)
    )


def leads_to_secrets(path: str) -> bool:
    return holds_secrets(path) or holds_secrets(os.path.realpath(path))


def quotes_secrets(output: str) -> bool:
    """Whether output shows lines of such a file under its name, as grep, diff and head do."""
    for line in output.split("\n"):
        if line.startswith(("+++ ", "--- ", "==> ", "File: ")):
            name = line.partition(" ")[2].strip().removesuffix(" <==").removesuffix(" ---")
        else:
            name = _before_colon(line)
        # A folder may have a space in its name. A sentence that ends in ".env" names no file.
        if name and " " not in os.path.basename(name) and holds_secrets(name):
            return True
    return False


def _before_colon(line: str) -> str:
    """The file in a line of grep's. On Windows it may begin with a drive."""
    name, colon, _ = (line[2:] if line[1:3] in (":\\", ":/") else line).partition(":")
    return name if colon and " " not in name else ""


def clean(text: str, limit: int = OUTPUT) -> str:
    """`text` redacted and then, if it is long, without its middle."""
    return _shorten(redact_spans(_without_injected(text)), limit)


def clean_output(text: str) -> str:
    """As `clean`, for what a tool gave back, which may quote any file."""
    text = redact_spans(_without_injected(text))
    reach = OUTPUT + _MARGIN
    ends = text if len(text) <= 2 * reach else f"{text[:reach]}\n{text[-reach:]}"
    return WITHHELD if quotes_secrets(ends) else _shorten(text, OUTPUT)


def clean_json(value: object) -> object:
    """Any JSON value with each text in it cleaned. One that is still too large becomes a text."""
    cleaned = _clean_value(value, _DEPTH)
    text = json.dumps(cleaned, ensure_ascii=False)
    return cleaned if len(text) <= 4 * OUTPUT else _shorten(text, OUTPUT)


def _clean_value(value: object, depth: int) -> object:
    if isinstance(value, str):
        return clean(value, OUTPUT >> (_DEPTH - depth))
    if isinstance(value, (dict, list)) and not depth:
        return "…"
    if isinstance(value, list):
        return [_clean_value(item, depth - 1) for item in value[:_ITEMS]]
    if isinstance(value, dict):
        items = list(value.items())[:_ITEMS]
        return {clean(name, 100): _clean_member(name, item, depth - 1) for name, item in items}
    return value


def _clean_member(name: str, value: object, depth: int) -> object:
    """A value may be known for a secret only by the name that it is given."""
    if isinstance(value, str):
        bare = f'"{value[:200]}"'
        if redact(f"{name}={bare}") != f"{name}={redact(bare)}":
            return WITHHELD
    return _clean_value(value, depth)


def _shorten(text: str, limit: int) -> str:
    half, length = limit // 2, len(text)
    reach = half + _MARGIN
    if length > 2 * reach:
        # Searching all of a huge text would hold the agent up. What lies near these first cuts is
        # let go, since half a secret may not look like one.
        head = redact(text[:reach])[: -_MARGIN // 2]
        tail = redact(text[-reach:])[_MARGIN // 2 :]
    else:
        head = tail = redact(text)
        if len(head) <= limit:
            return head
    return f"{head[:half]}\n[… trimmed from {length:,} characters …]\n{tail[-half:]}"


def _without_injected(text: str) -> str:
    for tag in _INJECTED:
        if f"<{tag}>" in text:
            first, *rest = text.split(f"<{tag}>")
            text = first + "".join(_after_closing(part, tag) for part in rest)
    return text


def _after_closing(part: str, tag: str) -> str:
    _, closed, after = part.partition(f"</{tag}>")
    # Unclosed and on a line of its own, it was cut short. Within a line it is only spoken of.
    return after if closed or part.startswith("\n") else f"<{tag}>{part}"
