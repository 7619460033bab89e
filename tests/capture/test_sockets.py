"""A running MCP server answers the hook, and the hook does as well without it."""

import signal
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from branchmem import Memory
from branchmem.capture import sockets, spool
from tests.capture.agents import hook, hook_and_imports, payload
from tests.support.commands import BRANCHMEM, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def read(shop):
    """Gives a payload for each session that reads the cart, on which there is a note."""
    with Memory.open(cwd=shop) as memory:
        memory.store("Totals are whole cents", files_read=["shop/cart.py"])
    call = {"tool_name": "Read", "tool_input": {"file_path": str(shop / "shop/cart.py")}}
    return lambda session: payload(shop, "PostToolUse", session, **call)


@contextmanager
def running_server(shop):
    before = spool.names("servers")
    with subprocess.Popen([*BRANCHMEM, "mcp"], cwd=shop, stdin=subprocess.PIPE) as running:
        try:
            eventually(lambda: {n for n in spool.names("servers") if n[:4] != "new-"} - {*before})
            yield running
        finally:
            running.kill()


@pytest.fixture
def server(shop):
    with running_server(shop) as running:
        yield running


def test_the_server_answers_as_the_hook_would_and_spares_it_the_imports(url, read, request, home):
    alone, imports = hook_and_imports(read("s1"))
    assert "whole cents" in alone and "sqlalchemy" in imports
    server = request.getfixturevalue("server")
    question = {"cwd": read("s2")["cwd"], "occasion": "start"}
    assert sockets.ask(question, 120)  # a hook would not wait for its imports on a busy machine
    answered, imports = hook_and_imports(read("s2"))
    assert answered == alone
    assert imports - sys.stdlib_module_names == {"branchmem"}

    [socket] = (home / "servers").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (socket.parent, socket)] == [0o700, 0o600]
    server.communicate()
    assert not socket.exists()


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_a_server_that_hangs_or_died_costs_the_agent_nothing(read, server, fate):
    server.send_signal(fate)
    if fate == signal.SIGKILL:
        server.wait()
    assert "whole cents" in hook("claude", read("s1"))
    assert bool(spool.names("servers")) == (fate == signal.SIGSTOP)


def test_after_one_hang_the_server_of_another_session_is_asked(read, server, shop):
    with running_server(shop) as suspended:
        suspended.send_signal(signal.SIGSTOP)
        assert sockets.ask({"cwd": str(shop)}, 0.01) is None
        question = {"cwd": str(shop), "occasion": "read", "files": ["shop/cart.py"]}
        assert sockets.ask(question, 120)["ids"] == [1]


def test_a_server_on_another_store_is_not_asked(read, server, tmp_path):
    assert hook("claude", read("s1"), BRANCHMEM_DATABASE_URL=f"sqlite:///{tmp_path}/other.db") == ""
