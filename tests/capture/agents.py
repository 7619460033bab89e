"""Stand-ins for a coding agent: one that really edits and runs, and a replay of each client."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from branchmem import Memory
from branchmem.capture import spool
from branchmem.capture.effects import Effects
from branchmem.capture.events import add, from_body, prepare
from branchmem.capture.hook import handle

CART = '''def total(prices, discount=0):
    """Sum prices in cents and take off a percentage."""
    subtotal = sum(prices)
    return subtotal - discount
'''
HOOK = (sys.executable, "-m", "branchmem", "hook")
# Seconds by which a file's time may lag the clock. A real agent's steps are further apart.
TICK = 0.011
# So that a briefing is whole however busy the machine is.
UNHURRIED = {"BRANCHMEM_BRIEFING_WAIT": "600"}


def sh(folder: Path, command: str) -> str:
    done = subprocess.run(command, cwd=folder, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def make_shop(folder: Path) -> Path:
    """The repository that the recordings were made in."""
    (folder / "shop").mkdir(parents=True)
    (folder / "shop/cart.py").write_text(CART)
    (folder / "README.md").write_text(f"# {folder.name}\n")
    sh(folder, "git init -q -b main && git config user.name Dev")
    sh(folder, "git config user.email dev@example.com && git add . && git commit -q -m Begin")
    return folder.resolve()


def handled(client: str, payload: dict) -> str:
    """What the hook would print, without the cost of a process."""
    return handle(client, payload, lambda cwd, wait: Memory.open(cwd=cwd, patience=wait)) or ""


def printed(client: str, payload: dict | bytes, **environment: str) -> str:
    """Run the real hook, which must end well and silently, and give what it printed."""
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    env = os.environ | UNHURRIED | environment
    done = subprocess.run([*HOOK, client], input=data, capture_output=True, env=env)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def hook(client: str, payload: dict | bytes, **environment: str) -> str:
    """The context that the real hook gives, in a client that takes it as Claude Code does."""
    reply = json.loads(printed(client, payload, **environment) or "{}")
    if not (output := reply.get("hookSpecificOutput")):
        return ""
    assert output["hookEventName"] == payload["hook_event_name"]
    return output["additionalContext"]


def hook_and_imports(payload: dict) -> tuple[str, set[str]]:
    """What the real hook prints for Claude Code, and the packages that it imports to do so."""
    program = (
        "import os, sys; before = set(sys.modules); from branchmem.cli.hook import run;"
        "os._exit = lambda _: print('', *set(sys.modules) - before, sep='\\0'); run(['claude'])"
    )
    options = {"input": json.dumps(payload), "env": os.environ | UNHURRIED, "text": True}
    reply, *modules = subprocess.check_output([sys.executable, "-c", program], **options).split(
        "\0"
    )
    return reply, {name.strip().partition(".")[0] for name in modules}


def payload(folder: Path, name: str, session: str = "s1", **fields) -> dict:
    return {"session_id": session, "cwd": str(folder), "hook_event_name": name, **fields}


def recalled(folder: Path) -> list:
    with Memory.open(cwd=folder) as memory:
        return memory.list()


def spooled() -> list[dict]:
    return [spool.read(entry.name) for entry in spool.files()]


def examined() -> list[dict]:
    """The spooled events, with what git says that their commands did."""
    sessions = dict.fromkeys(event["contentSessionId"] for event in spooled())
    turns = ([e for e in spooled() if e["contentSessionId"] == name] for name in sessions)
    return [event for turn in turns for event in Effects(spooled).examined(turn)]


def spool_bytes() -> bytes:
    """All that capture has written in the home."""
    home = Path(os.environ["BRANCHMEM_HOME"])
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def wait_for_drain() -> None:
    deadline = time.monotonic() + 120
    while spool.has_finished_turns():
        assert time.monotonic() < deadline, "no drain came"
        time.sleep(0.05)


class Agent:
    """Works in a folder, and spools what it does as Claude Code's hook would."""

    def __init__(self, folder: Path, session: str = "s1") -> None:
        self.folder, self.session = folder, session

    def send(self, kind: str, **fields) -> Agent:
        body = {"contentSessionId": self.session, "platformSource": "claude"}
        add(prepare(from_body(body | {"cwd": str(self.folder)} | fields, kind)))
        return self

    def asked(self, prompt: str) -> Agent:
        return self.send(spool.PROMPT, prompt=prompt)

    def says(self, message: str) -> Agent:
        return self.send(spool.STOP, last_assistant_message=message)

    def uses(self, tool: str, given: object, response: object = "", **fields) -> Agent:
        return self.send(
            spool.TOOL, tool_name=tool, tool_input=given, tool_response=response, **fields
        )

    def reads(self, path: str | Path) -> Agent:
        file = self.folder / path
        text = file.read_text() if file.exists() else ""
        return self.uses("Read", {"file_path": str(file)}, {"file": {"content": text}})

    def writes(self, path: str | Path, content: str) -> Agent:
        file = self.folder / path
        before = file.read_text() if file.exists() else None
        file.write_text(content)
        result = {"type": "update" if before else "create", "originalFile": before}
        return self.uses("Write", {"file_path": str(file), "content": content}, result)

    def runs(self, command: str) -> Agent:
        time.sleep(TICK)
        return self.ran(command, sh(self.folder, command))

    def ran(self, command: str, output: str) -> Agent:
        return self.uses("Bash", {"command": command}, {"stdout": output, "stderr": ""})
