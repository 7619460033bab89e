"""What claude-mem runs among: a network with nothing but loopback, and a mock model on it."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_OUTER = "BENCHMARKS_OUTER_NETWORK"
_ANSWERS = {
    "<what_happened>": "<observation><type>discovery</type><title>Ran make</title></observation>",
    "<next_steps>": "<summary><request>Run the checks</request></summary>",
}


def leave_the_network() -> None:
    """Start this command again in a network namespace of its own, unless it is in one."""
    if not (shutil.which("unshare") and shutil.which("ip")):
        raise SystemExit("claude-mem is run without a network, which takes Linux's unshare and ip")
    network = str(Path("/proc/self/ns/net").readlink())
    if os.environ.setdefault(_OUTER, network) != network:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return
    rights = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    os.execvp("unshare", ["unshare", "--net", *rights, sys.executable, *sys.orig_argv[1:]])


class _Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        last = str(asked["messages"][-1]["content"])
        text = next((answer for mark, answer in _ANSWERS.items() if mark in last), "")
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": text}}]}).encode())

    def log_message(self, *_: object) -> None:
        """Requests are no news."""


@contextmanager
def mock_model() -> Iterator[str]:
    """The address of an OpenAI-compatible endpoint that answers at once."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
