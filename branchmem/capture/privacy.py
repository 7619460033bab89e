"""Decides what of an event may be written down, and cuts it to size."""

from __future__ import annotations

import json
import os
import re

from branchmem.capture.withheld import Withheld
from branchmem.clients import COMMAND, EDIT, FAILED, PLAN, READ, REJECTED, SEARCH, SUBAGENT
from branchmem.core.redaction import mask, redact, values
from branchmem.core.settings import setting
from branchmem.core.text import without_middle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from branchmem.clients import Call

TRIMMED = "\n[… trimmed …]\n"
WITHHELD = "[withheld]"
# Characters kept of a prompt or a final message, and of any one text in a tool call.
MESSAGE = 8000
OUTPUT = 4000

_SHORT = 1000
_ITEMS = 40
_DEPTH = 4
# How far past a cut the text is still searched for secrets: further than any reaches.
_MARGIN = 8000
_OUR_NOTES = r"(?s)<branchmem-notes>(?:.*?</branchmem-notes>|\n.*)"

_KEY_ENDINGS = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx"),
    *(".tfvars", ".tfstate", ".secret", ".secrets", ".token", "-token", "kubeconfig"),
)
_KEY_NAMES = (
    *(".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".dev.vars"),
    *(".git-credentials", "credentials.json", ".credentials.json", "credentials.toml", ".my.cnf"),
    *(f"secret{s}.{kind}" for s in ("", "s") for kind in ("json", "toml", "txt", "yaml", "yml")),
)
_KEY_BEGINNINGS = (".env.", ".env-", ".env_", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_KEY_PATHS = (".aws/credentials", ".kube/config", ".docker/config.json", "gh/hosts.yml", "/environ")
_HARMLESS = (".example", ".sample", ".template", ".dist", ".pub", "process.env", "meta.env")

# Words of a command, or of a tool's name, that ask for a secret.
_SECRET_WORDS = {
    *("secret", "secrets", "secretsmanager", "password", "passwd", "passphrase", "token", "key"),
    *("keys", "apikey", "credential", "credentials", "creds", "decrypt", "decryption", "keyring"),
    *("vault", "keyvault", "gopass", "lpass", "sops", "doppler", "infisical", "pwgen", "pass"),
}
_SECRET_COMMANDS = ("op read", "op item", "bw get", "gpg -d", "age -d", "openssl rand")
# Commands that list settings, among which there may be secrets.
_SETTINGS_COMMANDS = (
    *("printenv", "base64 -d", "base64 --decode", "heroku config", "docker inspect", "helm get"),
    *("compose config", "config view", "ssm get-parameter", "env pull", "env list", " env:"),
    *(f"{tool} {verb}" for tool in ("terraform", "tofu", "stack") for verb in ("output", "show")),
)
_ENVIRONMENT_LISTS = ("env", "set", "export", "export -p", "declare -x")
# A check or a message may be about secrets, but does not print one.
_SPEAKING_OF = {
    *("test", "pytest", "unittest", "jest", "vitest", "rspec"),
    *("build", "lint", "commit", "pr", "mr"),
}
_SEPARATORS = str.maketrans("=(),;:|&<>`", " " * 11)


def clean_message(text: str, session: str) -> str:
    """A prompt or an answer as it may be written down."""
    return _clean(text, MESSAGE, Withheld(session)).strip()


def clean_call(
    call: Call, commands: list[list[str]], paths: Iterable[str], session: str
) -> dict[str, object]:
    """The texts of a tool call as they may be written down, by their names in the spool.

    `commands` are the words of each command that it ran, and `paths` the files that it touched.
    """
    withheld = Withheld(session)
    fields: dict[str, object] = {}
    if call.answers:
        fields["answers"] = [_clean_answer(*pair, withheld) for pair in call.answers[:_ITEMS]]
    if call.status == REJECTED:
        fields["reason"] = _clean(call.reason, OUTPUT, withheld)
    commands = [words for words in commands if _SPEAKING_OF.isdisjoint(words[:4])]
    # An editor's output only repeats the file.
    output = "" if call.action == EDIT else _ends(withheld.redact_spans(call.output), OUTPUT)
    given = call.input if isinstance(call.input, dict) else {}
    if _names_secret_file(commands) or any(map(leads_to_secrets, [*paths, str(given.get("glob"))])):
        withheld.learn(output, is_secret=call.status != FAILED)
        withheld.learn(_ends(call.command or call.subject, OUTPUT))
        hidden = ["tool_input", "tool_response", *(["command"] if call.command else [])]
        return fields | dict.fromkeys(hidden, WITHHELD)

    if call.command:
        fields["command"] = _clean(call.command, _SHORT, withheld)
    elif call.subject:
        fields["subject"] = _clean(
            call.subject, MESSAGE if call.action == PLAN else _SHORT, withheld
        )
    # Only a model reads more of these calls than their command, subject and files.
    is_told = call.action in (COMMAND, READ, SEARCH) and not setting("MODEL")
    whole = given | {"command": call.command} if call.command else call.input
    value = None if is_told else _clean_value(whole, withheld)
    text = json.dumps(value, ensure_ascii=False)
    fields["tool_input"] = value if len(text) <= 4 * OUTPUT else _shorten(text, OUTPUT)
    return fields | {"tool_response": _clean_output(call, output, commands, withheld)}


def _holds_secrets(path: str) -> bool:
    """Whether a path, or a pattern for one, names a `.env`, key or credentials file."""
    path = path.lower().replace("\\", "/").rstrip("*")
    name = path.rpartition("/")[2]
    return not name.endswith(_HARMLESS) and (
        (name.endswith(_KEY_ENDINGS) and not name.startswith("-"))
        or name.startswith(_KEY_BEGINNINGS)
        or name in _KEY_NAMES
        or path.endswith(_KEY_PATHS)
        or "/run/secrets/" in path
    )


def leads_to_secrets(path: str) -> bool:
    """Whether a path names such a file, itself or through a link."""
    return _holds_secrets(path) or _holds_secrets(os.path.realpath(path))


def _clean_output(call: Call, output: str, commands: list[list[str]], withheld: Withheld) -> str:
    """A subagent's answer whole. Of any other output, only its tallies and errors."""
    if call.action == SUBAGENT or not output:
        return _clean(output, OUTPUT, withheld)
    failed = call.status == FAILED
    is_secret = any(map(_asks_for_secret, [*commands, [call.name]]))
    if is_secret or any(map(_lists_settings, commands)) or _quotes_secret_file(output):
        withheld.learn(output, is_secret=is_secret and not failed)
        return WITHHELD
    if len(output.split(None, 1)) == 1 and values.generated_in(output):
        withheld.learn(output)
    has_model = setting("MODEL")  # which is there to read more
    if not (has_model or failed or call.action == COMMAND):
        withheld.note(output)
        return ""
    output = _clean(output, 2 * len(output), withheld)
    if not has_model:
        from branchmem.core.commands import telling_lines

        output = telling_lines(output, failed=failed)
    # An error may quote the secret that it refuses, under no name.
    return _shorten(mask(output, values.generated_in(output)), OUTPUT)


def _asks_for_secret(words: list[str]) -> bool:
    line = " ".join(words).lower()
    parts = "".join(letter if letter.isalnum() else " " for letter in line).split()
    return not _SECRET_WORDS.isdisjoint(parts) or line.startswith(_SECRET_COMMANDS)


def _lists_settings(words: list[str]) -> bool:
    line = " ".join(words).lower()
    is_list = line in _ENVIRONMENT_LISTS or line.endswith(" env")
    return is_list or any(map(line.__contains__, _SETTINGS_COMMANDS))


def _names_secret_file(commands: list[list[str]]) -> bool:
    """Whether a command names such a file, also within a quoted program such as `sh -c` takes."""
    words = " ".join(word for command in commands for word in command).translate(_SEPARATORS)
    # `print-access-token` and `data.token` are no files.
    return any(_holds_secrets(w) for w in words.split() if "/" in w or not w.endswith("token"))


def _quotes_secret_file(output: str) -> bool:
    """Whether output shows lines of such a file under its name, as grep, diff and head do."""
    for line in output.split("\n"):
        if line.startswith(("+++ ", "--- ", "==> ", "File: ")):
            name = line.partition(" ")[2].strip().removesuffix(" <==").removesuffix(" ---")
        else:
            # On Windows a path may begin with a drive.
            name, colon, _ = (line[2:] if line[1:3] in (":\\", ":/") else line).partition(":")
            name = name if colon and " " not in name else ""
        # A folder may have a space in its name. A sentence that ends in ".env" names no file.
        if name and " " not in os.path.basename(name) and _holds_secrets(name):
            return True
    return False


def _clean_answer(question: str, answer: str, withheld: Withheld) -> list[str]:
    if _asks_for_secret([question]):
        withheld.learn(answer)
    return [_clean(question, _SHORT, withheld), _clean(answer, OUTPUT, withheld)]


def _clean_value(value: object, withheld: Withheld, depth: int = _DEPTH, name: str = "") -> object:
    if isinstance(value, str):
        # A value may be known for a secret only by the name that it is given.
        bare = f'"{value[:200]}"'
        if name and withheld.redact(f"{name}={bare}") != f"{name}={withheld.redact(bare)}":
            return WITHHELD
        return _clean(value, OUTPUT >> (_DEPTH - depth), withheld)
    if isinstance(value, (dict, list)) and not depth:
        return "…"
    if isinstance(value, list):
        return [_clean_value(item, withheld, depth - 1) for item in value[:_ITEMS]]
    if isinstance(value, dict):
        return {
            redact(key)[:100]: _clean_value(item, withheld, depth - 1, key)
            for key, item in list(value.items())[:_ITEMS]
        }
    return value


def _clean(text: str, limit: int, withheld: Withheld) -> str:
    """`text` redacted and then, if it is long, without its middle."""
    if "<branchmem-notes>" in text:
        text = re.sub(_OUR_NOTES, "", text)
    return _shorten(withheld.redact(_ends(withheld.redact_spans(text), limit)), limit)


def _ends(text: str, limit: int) -> str:
    """As much of a huge text as is searched for secrets. All of it would hold the agent up."""
    return without_middle(text, limit // 2 + _MARGIN, "…")


def _shorten(text: str, limit: int) -> str:
    half = limit // 2
    return text if len(text) <= limit else text[:half] + TRIMMED + text[-half:]
