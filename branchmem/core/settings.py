"""The BRANCHMEM_ settings: from the environment, or else as `install` saved them in the home.

They are read at each use, and an empty variable is an unset one. Paths are plain strings here,
as the capture hook cannot afford to import pathlib.
"""

from __future__ import annotations

import os
import sys

from branchmem.core.errors import InputError, StoreError

_PREFIX = "BRANCHMEM_"
# These can hold a password, so they are saved in the private home and never in a client's files.
_SAVED = (
    *("DATABASE_URL", "SEMANTIC", "BRIEFING_WAIT", "GIT_TIMEOUT"),
    *("MODEL", "MODEL_URL", "MODEL_KEY", "MODEL_TIMEOUT"),
)
# For clients that keep their environment from an MCP server, but for the names that it asks for.
FOR_SERVERS = tuple(_PREFIX + name for name in ("HOME", "PROJECT", *_SAVED))

_ON = ("1", "true", "yes", "on")
_OFF = ("0", "false", "no", "off")
_LONGEST_SECONDS = 3600


def setting(name: str) -> str | None:
    """The value of BRANCHMEM_<name>."""
    chosen = _in_environment(name)
    return _saved().get(name) if chosen is None and name in _SAVED else chosen


def flag(name: str, *, default: bool = False) -> bool:
    """A setting that is on or off."""
    chosen = setting(name)
    if chosen and chosen.lower() not in _ON + _OFF:
        raise InputError(f"{_PREFIX}{name} is {chosen!r}; set it to on or off")
    return chosen.lower() in _ON if chosen else default


def seconds(name: str, default: float) -> float:
    """A setting that is a length of time. More than an hour counts as an hour."""
    chosen = setting(name)
    try:
        if (number := float(chosen or default)) > 0:
            return min(number, _LONGEST_SECONDS)
    except ValueError:
        pass
    raise InputError(f"{_PREFIX}{name} is {chosen!r}; set it to a number of seconds, like 30")


def database_url() -> str | None:
    """BRANCHMEM_DATABASE_URL, with a SQLite file's path made absolute."""
    url = setting("DATABASE_URL")
    scheme, _, path = (url or "").partition(":///")
    if scheme.startswith("sqlite") and path not in ("", ":memory:"):
        return f"sqlite:///{os.path.abspath(os.path.expanduser(path))}"
    return url


def store_url() -> str:
    """The URL of the configured store, or else of the default one."""
    return database_url() or f"sqlite:///{os.path.join(home(), 'branchmem.db')}"


def installation() -> str:
    """A text that two processes share if they run the same code on the same settings."""
    code = os.stat(__file__)
    return ascii(
        (code.st_ino, code.st_mtime_ns, store_url(), setting("PROJECT"), setting("SEMANTIC"))
    )


def to_save() -> dict[str, str]:
    """The variables that `install` saves: those in force, but for any that is set to nothing."""
    values = {name: setting(name) for name in _SAVED} | {"DATABASE_URL": database_url()}
    return {
        _PREFIX + name: value
        for name, value in sorted(values.items())
        if value and os.environ.get(_PREFIX + name, value).strip()
    }


def as_saved(values: dict[str, str]) -> str:
    """The text of the saved file."""
    quoted = {name: v if v == _unquoted(v) else f'"{v}"' for name, v in values.items()}
    return "".join(f"{name}={value}\n" for name, value in quoted.items())


def saved_path() -> str:
    return os.path.join(home(), "agents.env")


def home() -> str:
    """The folder for the default store, the spool and the caches. It may not exist yet."""
    chosen = setting("HOME") or os.path.join(_user_data_folder(), "branchmem")
    return os.path.abspath(os.path.expanduser(chosen))


def private_folder(*names: str) -> str:
    """The home, or a folder in it, made if need be and closed to other users."""
    folder = home()
    if os.path.isdir(whole := os.path.join(folder, *names)):
        return whole
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        for name in names:
            folder = os.path.join(folder, name)
            os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise StoreError(
            f"cannot create {folder}: {error.strerror}; set BRANCHMEM_HOME to a writable folder"
        ) from error
    return folder


def _in_environment(name: str) -> str | None:
    return os.environ.get(_PREFIX + name, "").strip() or None


def _saved() -> dict[str, str]:
    try:
        with open(saved_path(), "rb") as file:
            text = file.read().decode().removeprefix("\ufeff")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except UnicodeDecodeError:
        raise StoreError(f"{saved_path()} is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        # To go on without them could put a team's turns in the wrong store.
        raise StoreError(
            f"cannot read {saved_path()}: {error.strerror}; make it this user's own again"
        ) from error
    if "\0" in text:
        raise StoreError(f"{saved_path()} has a NUL in it; save it as UTF-8 text")
    saved = {}
    for line in text.splitlines():
        name, _, value = (part.strip() for part in line.removeprefix("export ").partition("="))
        if name.startswith(_PREFIX) and (value := _unquoted(value)):
            saved[name.removeprefix(_PREFIX)] = value
    # A key must not be sent to any other service than the one that it was saved with.
    url, model = _in_environment("MODEL_URL"), _in_environment("MODEL")
    if url not in (None, saved.get("MODEL_URL")) or (
        model and model.partition(":")[0] != saved.get("MODEL", model).partition(":")[0]
    ):
        saved.pop("MODEL_KEY", None)
    return saved


def _unquoted(value: str) -> str:
    """A saved value without its quotes, or a comment after it."""
    if value.startswith(("'", '"')) and value[0] in value[1:]:
        return value[1:].rpartition(value[0])[0]
    return value.expandtabs().partition(" # ")[0].strip()


def _user_data_folder() -> str:
    if sys.platform == "win32":
        return os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    if sys.platform == "darwin":
        return "~/Library/Application Support"
    return os.environ.get("XDG_DATA_HOME") or "~/.local/share"
