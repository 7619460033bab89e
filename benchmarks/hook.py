"""Times the hooks against their floors: python benchmarks/hook.py [OBSERVATIONS]."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from branchmem import Memory
from branchmem.capture import spool
from branchmem.capture.events import accept
from branchmem.core.records import Draft

RUNS = 21
RECORDING = Path(__file__).parents[1] / "tests/capture/recordings/claude-hooks.jsonl"
HOOK = [str(Path(sys.executable).with_name("branchmem")), "hook", "claude"]


def seconds(command, data=b""):
    started = time.perf_counter()
    subprocess.run(command, input=data, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def compare(name, payload, floor):
    data, bare = json.dumps(payload).encode(), [sys.executable, "-c", floor]
    pairs = [(seconds(HOOK, data), seconds(bare)) for _ in range(RUNS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(f"{name:28} {ours * 1000:6.1f} ms  {ours / theirs:.2f} x `{floor}`")


def make_shop(shop, observations):
    git = ["git", "-C", str(shop), "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    shop.mkdir()
    subprocess.run([*git, "init", "-q", "-b", "main"], check=True)
    with Memory.open(cwd=shop) as memory:
        for step in range(20):
            subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", str(step)], check=True)
            commit = memory.checkout.commit_id("HEAD")
            memory.checkout.record(
                Draft(title=f"Finding {n}", uid=str(n), branch="main", commit_sha=commit)
                for n in range(step, observations, 20)
            )


def main(folder, observations):
    os.environ["BRANCHMEM_HOME"] = str(folder / "home")
    shop = folder / "shop"
    make_shop(shop, observations)
    text = RECORDING.read_text().replace("/home/dev/shop", shop.as_posix())
    payloads = {
        f"{payload['hook_event_name']} {payload.get('tool_name', '')}": payload
        for payload in map(json.loads, text.splitlines())
    }
    compare("SessionStart", payloads["SessionStart "], "import sqlalchemy.orm, click")
    for name, payload in payloads.items():
        if name.startswith("PostToolUse"):
            compare(name, payload, "import json")

    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "ok\n" * 200}
    started = time.perf_counter()
    for _ in range(1000):
        accept({"contentSessionId": "posted", "cwd": str(shop), **call}, spool.POSTED)
    print(f"{'Spooling, in process':28} {time.perf_counter() - started:6.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 100_000)
