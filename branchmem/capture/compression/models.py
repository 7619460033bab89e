"""Asks the configured model, through its provider's own SDK."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from importlib.util import find_spec

from branchmem.core.errors import InputError
from branchmem.core.settings import setting

_TIMEOUT = 60.0
_ANSWER_TOKENS = 4096


@dataclass(frozen=True)
class Model:
    provider: str
    name: str
    url: str | None
    key: str = field(repr=False)
    timeout: float

    @classmethod
    def configured(cls) -> Model:
        """The model that the settings name, or an InputError that says what they lack."""
        provider, _, name = (setting("MODEL") or "").partition(":")
        provider = provider.lower()
        if provider not in ("openai", "anthropic") or not name.strip():
            raise InputError("BRANCHMEM_MODEL must be openai:NAME or anthropic:NAME")
        if find_spec(provider) is None:
            raise InputError(
                f"BRANCHMEM_MODEL needs its SDK; reinstall branchmem with its `{provider}` extra"
            )
        url, key = setting("MODEL_URL"), setting("MODEL_KEY")
        if not (url or key):
            raise InputError("set BRANCHMEM_MODEL_KEY, or BRANCHMEM_MODEL_URL for a local server")
        # The SDKs insist on a key, which a local server ignores.
        return cls(provider, name.strip(), url, key or "none", _timeout())

    def ask(self, instructions: str, text: str) -> str:
        # We inherit the coding agent's own keys, gateways and headers. The SDKs would use them.
        for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
            del os.environ[name]
        ask = self._ask_openai if self.provider == "openai" else self._ask_anthropic
        return ask(instructions, text)

    def _ask_openai(self, instructions: str, text: str) -> str:
        from openai import OpenAI

        with OpenAI(
            base_url=self.url, api_key=self.key, timeout=self.timeout, max_retries=0
        ) as api:
            completion = api.chat.completions.create(
                model=self.name,
                messages=[
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": text},
                ],
            )
        return completion.choices[0].message.content or ""

    def _ask_anthropic(self, instructions: str, text: str) -> str:
        from anthropic import Anthropic

        with Anthropic(
            base_url=self.url, api_key=self.key, timeout=self.timeout, max_retries=0
        ) as api:
            message = api.messages.create(
                model=self.name,
                max_tokens=_ANSWER_TOKENS,
                system=instructions,
                messages=[{"role": "user", "content": text}],
            )
        return "".join(block.text for block in message.content if block.type == "text")


def _timeout() -> float:
    try:
        seconds = float(setting("MODEL_TIMEOUT") or _TIMEOUT)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 3600:
        raise InputError("BRANCHMEM_MODEL_TIMEOUT must be a number of seconds, at most 3600")
    return seconds
