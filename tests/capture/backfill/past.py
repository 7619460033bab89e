"""Plays sessions that took place some weeks ago, and leaves what Claude Code would of them."""

import json
import os
import shutil
import subprocess
import time
from datetime import datetime, timezone
from pathlib import Path

from tests.capture.agents import CART
from tests.support.stories import opened

RECORDINGS = Path(__file__).parents[2] / "clients/recordings"
PLACES = {
    "claude": ".claude/projects/-shop/838fa1d7.jsonl",
    "codex": ".codex/sessions/2024/01/02/rollout-2024-01-02-01a2d742.jsonl",
    "gemini": ".gemini/tmp/shop/chats/session-2024-01-02-2b4b7182.jsonl",
    "copilot": ".copilot/session-state/2e9c6e13/events.jsonl",
}


def lay_out(client, folder):
    """Put a client's recorded transcript in the home, as if made in `folder` on 2024-01-02."""
    path = Path.home() / PLACES[client]
    path.parent.mkdir(parents=True, exist_ok=True)
    text = (RECORDINGS / f"{client}-transcript.jsonl").read_text("utf-8")
    text = text.replace("2027-01-02T", "2024-01-02T").replace('_ms":17989', '_ms":17042')
    path.write_text(text.replace("/home/dev/shop", folder.as_posix()), "utf-8")
    if client == "gemini":
        (path.parents[1] / ".project_root").write_text(str(folder))
    return path


def code(name):
    return f"def {name}(order):\n    {name}_total = order.total\n    return {name}_total * 2\n"


class Past:
    """A repository whose clock starts 30 days ago, and moves a minute at each step."""

    def __init__(self, path, now=None):
        self.now = now or int(time.time()) - 30 * 86400
        (path / "shop").mkdir(parents=True)
        self.path = path.resolve()
        (path / "shop/cart.py").write_text(CART)
        self.sh(f"git init -q -b main && git config user.name Dev && echo {path.name} > README.md")
        self.sh("git config user.email dev@example.com && git add . && git commit -qm Begin")
        self.sh("echo scratch/ > .gitignore && git add . && git commit -qm Ignore")

    def sh(self, command, folder=None):
        self.now += 60
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], f"{self.now} +0000")
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(
            command, shell=True, cwd=folder or self.path, env=os.environ | dates, **options
        )
        assert done.returncode == 0, done.stdout
        return done.stdout.strip()

    def commit(self, subject="Work", folder=None):
        return self.sh(f"git add -A && git commit -qm '{subject}' && git rev-parse HEAD", folder)

    def squash(self, branch):
        self.sh(f"git switch -q main && git merge -q --squash {branch}")
        return self.commit(f"Land {branch}")

    def forget_branches(self, *names):
        """Leave no trace of some branches, as in a new clone."""
        self.sh(f"git branch -D {' '.join(names)} && git reflog expire --expire=all --all")

    def session(self, name="s1", folder=None):
        return Session(self, name, folder or self.path)

    def backfill(self, *clients, **options):
        with opened(self.path) as memory:
            return memory.backfill(*clients, **options)

    def notes(self, **filters):
        with opened(self.path) as memory:
            return memory.list(None, **filters)[::-1]

    def shown(self, at=None):
        """The files or, for a finding, the first word of each observation that is visible."""
        return [" ".join(o.files_modified) or o.title.split()[0] for o in self.notes(at=at)]


class Session:
    def __init__(self, past, name, folder):
        self.past, self.name, self.folder = past, name, folder
        self.file = Path.home() / f".claude/projects/-shop/{name}.jsonl"
        self.file.parent.mkdir(parents=True, exist_ok=True)

    def record(self, kind, content, **fields):
        self.past.now += 1
        asking = ["git", "branch", "--show-current"]
        branch = subprocess.run(asking, cwd=self.folder, capture_output=True, text=True).stdout
        record = {
            "type": kind,
            "message": {"role": kind, "content": content},
            "uuid": f"u{self.past.now}",
            "timestamp": datetime.fromtimestamp(self.past.now, timezone.utc).isoformat(),
            "sessionId": self.name,
            "cwd": str(self.folder),
            "gitBranch": branch.strip() or "HEAD",
        }
        with self.file.open("a") as file:
            file.write(json.dumps(record | fields) + "\n")
        return self

    def asked(self, prompt, **fields):
        self.past.now += 60
        return self.record("user", prompt, **fields)

    def says(self, text):
        return self.record("assistant", [{"type": "text", "text": text}])

    def uses(self, name, given, act, **fields):
        id_ = f"call{self.past.now}"
        call = {"type": "tool_use", "id": id_, "name": name, "input": given}
        self.record("assistant", [call], **fields)
        details = act()
        result = {"type": "tool_result", "tool_use_id": id_, "content": ""}
        return self.record("user", [result], toolUseResult=details, **fields)

    def reads(self, path):
        file = self.folder / path
        content = {"file": {"content": file.read_text()}}
        return self.uses("Read", {"file_path": str(file)}, lambda: content)

    def writes(self, path, content, **fields):
        file = self.folder / path
        file.parent.mkdir(exist_ok=True)
        before = file.read_text() if file.exists() else ""
        given = {"file_path": str(file), "content": content}
        file.write_text(content)
        return self.uses("Write", given, lambda: {"originalFile": before}, **fields)

    def runs(self, command):
        def act():
            return {"stdout": self.past.sh(command, self.folder), "stderr": ""}

        return self.uses("Bash", {"command": command}, act)

    def builds(self, name, path=None):
        """A whole turn that adds a function in a file of its own."""
        self.asked(f"Add the {name} feature").writes(path or f"{name}.py", code(name))
        return self.says(f"The {name} feature now doubles the order's total.")

    def finds(self, word):
        """A whole turn that changes nothing."""
        self.asked(f"Why are {word} slow?").reads("shop/cart.py")
        return self.says(f"{word} are slow because the cart sums each price twice.")

    def resumed(self, name):
        """A new session whose file begins with this one's records, under the new name."""
        copy = Session(self.past, name, self.folder)
        shutil.copy(self.file, copy.file)
        copy.file.write_text(copy.file.read_text().replace(f'"{self.name}"', f'"{name}"'))
        return copy
