"""A model on loopback that speaks both providers' protocols and keeps every request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # Each request's headers and body. `answer` is given the text of its last message.
        self.requests, self.status, self.answer = [], 200, lambda _text: ""
        # What to send in place of a reply that holds the answer.
        self.reply = None
        self.asked, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.may_answer.set()
        self.shutdown()
        super().server_close()

    def handle_error(self, request, client_address):
        """A client that timed out has gone."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append((str(self.headers), body))
        model.asked.set()
        model.may_answer.wait()
        text = model.answer(body["messages"][-1]["content"])
        if self.path.endswith("/chat/completions"):
            reply = {"choices": [{"index": 0, "message": {"role": "assistant", "content": text}}]}
        elif self.path == "/v1/messages":
            reply = {"type": "message", "content": [{"type": "text", "text": text}]}
        else:
            self.send_error(404)
            return
        data = json.dumps(reply if model.reply is None else model.reply).encode()
        self.send_response(model.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_arguments):
        """Tests read `requests` instead."""
