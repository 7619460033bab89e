"""What each client needs: its files, its events, and what the person must still do."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from branchmem.core.errors import InputError

# Codex and Gemini CLI keep the environment from a server, but for the names that it asks for.
_PASSED_ON = tuple(
    f"BRANCHMEM_{name}"
    for name in (
        *("HOME", "DATABASE_URL", "PROJECT"),
        *("MODEL", "MODEL_URL", "MODEL_KEY", "MODEL_TIMEOUT"),
    )
)


@dataclass(frozen=True, kw_only=True)
class Target:
    hooks_file: Path
    events: tuple[str, ...]
    # In the client's own unit.
    timeout: int = 10
    powershell: bool = sys.platform == "win32"
    # Follows a hook's command in a POSIX shell.
    ending: str = ""
    # The keys and the value of a setting in `hooks_file` that keeps every hook from running.
    off_switch: tuple[tuple[str, ...], bool] | None = None
    # Whether the client still loads `hooks_file` with comments, or a byte order mark, in it.
    takes_comments: bool = False
    takes_mark: bool = True
    server_file: Path
    server_options: dict[str, object]
    advice: str


def target_for(client: str) -> Target:
    targets = {"claude": _claude, "codex": _codex, "gemini": _gemini}
    if client not in targets:
        raise InputError(f"{client!r} is not a known client; choose one of {', '.join(targets)}")
    return targets[client]()


def _claude() -> Target:
    chosen = _folder("CLAUDE_CONFIG_DIR")
    return Target(
        hooks_file=(chosen or Path.home() / ".claude") / "settings.json",
        events=(
            *("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"),
            *("SubagentStart", "SubagentStop", "Stop", "SessionEnd"),
        ),
        powershell=False,  # on Windows, its hooks run in Git Bash
        off_switch=(("disableAllHooks",), True),
        server_file=(chosen or Path.home()) / ".claude.json",
        server_options={"type": "stdio", "alwaysLoad": True},
        advice="Restart Claude Code. It asks before the agent first uses each branchmem tool.",
    )


def _codex() -> Target:
    folder = _folder("CODEX_HOME") or Path.home() / ".codex"
    return Target(
        hooks_file=folder / "hooks.json",
        events=(
            *("SessionStart", "UserPromptSubmit", "PostToolUse"),
            *("SubagentStart", "SubagentStop", "Stop", "SessionEnd"),
        ),
        takes_mark=False,
        server_file=folder / "config.toml",
        server_options={
            "env_vars": [*_PASSED_ON, "XDG_DATA_HOME"],
            "default_tools_approval_mode": "approve",
        },
        advice="Restart Codex and approve the hooks with /hooks. Until then it skips them.",
    )


def _gemini() -> Target:
    settings = (_folder("GEMINI_CLI_HOME") or Path.home()) / ".gemini" / "settings.json"
    return Target(
        hooks_file=settings,
        events=("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"),
        timeout=10_000,
        # It takes any status above 1 for a refusal, such as the shell's once our Python is gone.
        ending=" || exit 1",
        off_switch=(("hooksConfig", "enabled"), False),
        takes_comments=True,
        server_file=settings,
        server_options={"env": {name: f"${{{name}:-}}" for name in _PASSED_ON}},
        advice="Restart Gemini CLI, and trust the folders that you work in when it asks.",
    )


def _folder(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return Path(value).expanduser().absolute() if value else None
