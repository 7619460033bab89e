"""Real servers on loopback, and a plain client for them."""

import json
import re
import subprocess
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import unquote, urlencode

import uvicorn

from branchmem.web.app import create_app
from branchmem.web.draining import draining
from branchmem.web.server import listen
from tests.support.commands import BRANCHMEM


class Client:
    def __init__(self, port, token):
        self.port, self.token = port, token
        self.url = f"http://127.0.0.1:{port}"
        self.link = f"{self.url}/?token={token}"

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


class Server(Client):
    """The command itself, in a process of its own."""

    def __init__(self, cwd, port=0):
        self.process = subprocess.Popen(
            [*BRANCHMEM, "serve", "--port", str(port)], cwd=cwd, stdout=subprocess.PIPE, text=True
        )
        found = re.search(r"http://127.0.0.1:(\d+)/\?token=(\S+)", self.process.stdout.readline())
        super().__init__(int(found[1]), unquote(found[2]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@contextmanager
def serving(memory):
    """The same application in a thread, which spares each test the imports."""
    app = create_app(memory, "secret")
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
    with listen(0) as listener, draining(memory.checkout.database):
        client = Client(listener.getsockname()[1], "secret")
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield client
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def tool_call(repo, name="app.py", session="s1", **fields):
    return {
        "contentSessionId": session,
        "cwd": str(repo.path),
        "tool_name": "Read",
        "tool_input": {"file_path": name},
        "tool_response": "its text",
        **fields,
    }


def _json(response, status):
    assert response.status == status, response.text
    return json.loads(response.text)
