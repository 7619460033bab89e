"""The least that a client of HTTP or MCP can be, so that the servers are what is timed."""

import json
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

from benchmarks.timing import WrongAnswerError


class Http:
    """Connects for each request, as a hook does."""

    def __init__(self, port: int, token: str | None = None) -> None:
        self._port = port
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def get(self, path: str, expect: str = "", /, **query: object) -> str:
        return self.request("GET", f"{path}?{urlencode(query)}", None, expect)

    def post(self, path: str, **body: object) -> str:
        return self.request("POST", path, json.dumps(body).encode())

    def request(self, method: str, path: str, body: bytes | None = None, expect: str = "") -> str:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=300)) as connection:
            connection.request(method, path, body, self._headers)
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 300 or expect not in text:
            raise WrongAnswerError(f"{method} {path}: {response.status} {text[:200]}")
        return text


class Mcp:
    """A server on stdio that has listed its tools."""

    def __init__(self, *command: object, **options) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([*map(str, command)], **pipes, **options)
        self._asked = 0
        client = {"name": "benchmarks", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")
        self.tools = self._ask("tools/list")["tools"]

    def call(self, tool: str, expect: str = "#", **arguments: object) -> str:
        result = self._ask("tools/call", name=tool, arguments=arguments)
        text = result["content"][0]["text"]
        if result.get("isError") or expect not in text:
            raise WrongAnswerError(f"{tool}: {text[:200]}")
        return text

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()

    def _ask(self, method: str, **params: object) -> dict:
        self._asked += 1
        self._send(id=self._asked, method=method, params=params)
        for message in map(json.loads, self.process.stdout):
            if message.get("id") == self._asked and "result" in message:
                return message["result"]
            if "error" in message:
                raise WrongAnswerError(f"{method}: {message['error']}")
        raise WrongAnswerError(f"{method}: the server ended")

    def _send(self, **message: object) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
