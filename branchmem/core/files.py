"""Writes a file so that readers see all of it or none."""

from __future__ import annotations

import errno
import os
import sys
import time

# Seconds between tries. Windows cannot replace a file that a reader or a virus scanner has open.
_PAUSES = (0.01, 0.04, 0.15, 0.3) if sys.platform == "win32" else ()


def write_atomically(path: str, data: bytes, *, mode: int = 0o600, durable: bool = False) -> None:
    """Replace `path` with `data`. A durable write is also synced to disk."""
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(draft, path)
    except BaseException:
        if os.path.exists(draft):
            os.unlink(draft)
        raise
    if durable and os.name == "posix":
        _sync_folder(os.path.dirname(path))


def _replace(draft: str, path: str) -> None:
    for pause in _PAUSES:
        try:
            return os.replace(draft, path)
        except PermissionError:
            time.sleep(pause)
    return os.replace(draft, path)


def _sync_folder(path: str) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    except OSError as error:
        # Network shares and a virtual machine's shared folders sync files only.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(folder)


def is_under(path: str, folder: str) -> bool:
    """True if an absolute path is in a folder, at any depth."""
    return path.startswith(os.path.join(folder, ""))
