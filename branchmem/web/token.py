"""The secret that requests must show."""

from __future__ import annotations

import re
import secrets
from pathlib import Path

from branchmem.core import settings
from branchmem.core.errors import InputError
from branchmem.core.files import write_atomically


def load_token() -> str:
    """BRANCHMEM_TOKEN, or else the one in the home, which is made on first use."""
    if chosen := settings.setting("TOKEN"):
        return _checked(chosen, "BRANCHMEM_TOKEN")
    path = Path(settings.private_folder(), "token")
    if not path.exists():
        write_atomically(str(path), f"{secrets.token_urlsafe(32)}\n".encode(), durable=True)
    return _checked(path.read_text("utf-8-sig", errors="replace").strip(), str(path))


def _checked(token: str, source: str) -> str:
    if not re.fullmatch("[!-~]+", token):
        raise InputError(
            f"the token in {source} must be ASCII without spaces; change it, or remove it"
        )
    return token
