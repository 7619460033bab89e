"""Asks the configured model, through its provider's own SDK."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from importlib.util import find_spec

from branchmem.core.errors import BranchmemError, InputError
from branchmem.core.settings import seconds, setting

_TIMEOUT = 60.0
_ANSWER_TOKENS = 4096
_CUT_OFF = "the answer was cut off; give the model a longer context, or try one that thinks less"
_REFUSED = "the model refused the turn; if it often does, try another"
# By the reason that either API gives for the end of an answer.
_UNFINISHED = {
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), _CUT_OFF),
    **dict.fromkeys(("content_filter", "refusal"), _REFUSED),
}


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
        if url and provider == "anthropic":
            url = url.rstrip("/").removesuffix("/v1")  # this SDK adds it, and OpenAI's does not
        # The SDKs insist on a key, which a local server ignores.
        return cls(provider, name.strip(), url, key or "none", seconds("MODEL_TIMEOUT", _TIMEOUT))

    def ask(self, instructions: str, text: str) -> str:
        # We inherit the coding agent's own keys, gateways and headers. The SDKs would use them.
        for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
            del os.environ[name]
        ask = self._ask_openai if self.provider == "openai" else self._ask_anthropic
        try:
            answer, ending = ask(instructions, text)
        except (AttributeError, LookupError, TypeError) as error:
            # The SDKs pass on whatever came with a status of 200, such as a proxy's page.
            raise BranchmemError(
                f"the reply is not one of the {self.provider} API; check BRANCHMEM_MODEL_URL"
            ) from error
        if ending in _UNFINISHED:
            raise BranchmemError(_UNFINISHED[ending])
        if not answer.strip():
            raise BranchmemError("the answer is empty; if it often is, try another model")
        return answer

    def _ask_openai(self, instructions: str, text: str) -> tuple[str, str | None]:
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
        choice = completion.choices[0]
        ending = "refusal" if choice.message.refusal else choice.finish_reason
        return choice.message.content or "", ending

    def _ask_anthropic(self, instructions: str, text: str) -> tuple[str, str | None]:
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
        answer = "".join(block.text for block in message.content if block.type == "text")
        return answer, message.stop_reason
