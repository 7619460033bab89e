import os
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from itertools import count

import pytest

from branchmem.core.errors import InputError
from branchmem.web.server import listen
from branchmem.web.token import load_token
from tests.support.commands import eventually, run
from tests.web.serving import Server, tool_call


def test_every_event_that_was_answered_is_stored_after_a_kill(shop, repo):
    answered = []

    def send(sender):
        with suppress(OSError, HTTPException):
            for number in count():
                name = f"file-{sender}-{number}.py"
                server.post("sessions/observations", tool_call(repo, name, f"s{sender}"))
                answered.append(name)

    with ThreadPoolExecutor(4) as pool, Server(repo.path) as server:
        senders = [pool.submit(send, sender) for sender in range(4)]
        eventually(lambda: len(answered) >= 40)
    for sender in senders:
        sender.result()

    def all_are_stored():
        stored = {name for found in again.get("observations") for name in found["files_read"]}
        return stored.issuperset(answered)

    with Server(repo.path, server.port) as again:
        assert again.token == server.token
        eventually(all_are_stored)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_ends_the_server_quietly(sqlite_url, repo, capfd):
    with Server(repo.path) as server:
        assert server.get("health") == {"status": "ok"}
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(10) == 0
    assert capfd.readouterr().err == ""


def test_a_taken_port_is_named_with_its_cure(sqlite_url, repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run(repo, "serve", "--port", port, status=1)
    assert f"port {port} is taken" in result.stderr
    assert "--port" in result.stderr
    assert not result.stdout


def test_answers_are_not_held_back_to_fill_a_packet():
    with listen(0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_missing_extra_is_named_with_its_cure():
    program = "import sys; sys.modules['fastapi'] = None; from branchmem.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", program, "serve"], capture_output=True, text=True
    )
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "fastapi" in line
    assert '".[serve]"' in line


def test_the_generated_token_is_kept_and_private(home):
    token = load_token()
    assert len(token) >= 40
    assert load_token() == token
    assert os.name != "posix" or stat.S_IMODE((home / "token").stat().st_mode) == 0o600


def test_the_token_can_be_chosen(home, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_TOKEN", "mine")
    assert load_token() == "mine"
    assert not (home / "token").exists()


def test_a_token_file_that_an_editor_saved_is_read(home):
    home.mkdir()
    (home / "token").write_bytes(b"\xef\xbb\xbfmine\r\n")
    assert load_token() == "mine"


@pytest.mark.parametrize("token", ["", "two words", "clé"])
def test_a_token_that_no_header_can_carry_is_refused(home, token):
    home.mkdir()
    (home / "token").write_text(token, "utf-8")
    with pytest.raises(InputError, match="ASCII without spaces"):
        load_token()
