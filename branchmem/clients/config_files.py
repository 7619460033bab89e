"""Reads a settings file, and replaces it without disturbing its link, mode or encoding."""

from __future__ import annotations

import difflib
import os
import stat
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path

from branchmem.core.errors import InputError
from branchmem.core.files import write_atomically
from branchmem.core.redaction import redact


@dataclass(frozen=True)
class FileChange:
    """A file's text as it is, and as it is to be. A missing file counts as empty."""

    path: Path
    before: str
    after: str
    summary: str
    # A secret file is closed to others and never shown.
    secret: bool = False

    def differences(self) -> list[str]:
        """The lines that go and come. Their neighbours, which may hold keys, are left out."""
        if self.secret:
            return []
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), n=0)
        return [redact(line) for line in list(lines)[2:] if not line.startswith("@@")]

    def check(self) -> None:
        target = self.path.resolve()
        folder = next(parent for parent in target.parents if parent.exists())
        if not all(os.access(each, os.W_OK) for each in (target, folder) if each.exists()):
            raise InputError(
                f"{target} cannot be written; allow it, or add by hand what --dry-run shows"
            )

    def apply(self) -> None:
        # The file that a link leads to is replaced, so that the link stays one.
        target = self.path.resolve()
        if read(target) != self.before:
            raise InputError(f"{self.path} changed just now; close its client and run this again")
        if not self.after and (self.secret or self.path.stem == "branchmem"):
            target.unlink()
            return
        mode, mark = 0o600, b""
        if target.exists() and not self.secret:
            mode = stat.S_IMODE(target.stat().st_mode)
            mark = BOM_UTF8 if has_byte_order_mark(target) else b""
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(str(target), mark + self.after.encode(), mode=mode, durable=True)
        target.chmod(mode)  # the umask may have taken from it


def read(path: Path) -> str:
    """A file's text, with its own line endings."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8; save it as UTF-8 and run this again") from error
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}; make it a readable file"
        ) from error


def has_byte_order_mark(path: Path) -> bool:
    return path.exists() and path.read_bytes().startswith(BOM_UTF8)


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def unusable(path: Path, cause: str) -> InputError:
    return InputError(f"cannot use {path}: {cause}; correct that and run this again")
