"""A real `branchmem serve` in a process of its own, and a plain client for it."""

import json
import re
import subprocess
import time
from http.client import HTTPConnection
from urllib.parse import unquote, urlencode

from tests.support.commands import BRANCHMEM


class Server:
    def __init__(self, cwd, *arguments):
        self.process = subprocess.Popen(
            [*BRANCHMEM, "serve", "--port", "0", *arguments],
            cwd=cwd,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        found = re.search(r"(http://127.0.0.1:(\d+))/\?token=(\S+)", self.process.stdout.readline())
        self.link, self.url, self.port = found[0], found[1], int(found[2])
        self.token = unquote(found[3])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=60)

    def send(self, method, path, body=None, **headers):
        """The response, with its `text`. A header given as None is left out."""
        usual = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        connection = self.connect()
        try:
            sent = {name: value for name, value in (usual | headers).items() if value is not None}
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, data, sent)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def get(self, route, status=200, **parameters):
        return _json(self.send("GET", f"/api/{route}?{urlencode(parameters, doseq=True)}"), status)

    def post(self, route, body, status=None):
        usual = 202 if route.startswith("sessions/") else 200
        return _json(self.send("POST", f"/api/{route}", body), status or usual)

    def titles(self, route="observations", **parameters):
        return {found["title"] for found in self.get(route, **parameters)}


def _json(response, status):
    assert response.status == status, response.text
    return json.loads(response.text)


def eventually(ask, seconds=10):
    """The first answer that is true."""
    deadline = time.monotonic() + seconds
    while not (answer := ask()):
        assert time.monotonic() < deadline, f"nothing came in {seconds} s"
        time.sleep(0.1)
    return answer
