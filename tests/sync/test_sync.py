"""The command: consent, the background, real HTTP, and what can go wrong on the way."""

import base64
import json
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from branchmem import GitError, InputError
from branchmem.sync import send
from tests.capture.agents import payload, printed
from tests.support.commands import BRANCHMEM
from tests.support.repos import Repo
from tests.sync.people import kept_in, refs_of, shared_on

pytestmark = pytest.mark.slow


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_first_sync_shows_what_would_go_and_asks(dev, origin):
    dev.store("Zebrafrog")
    before = contents(dev.repo.path)
    asked = dev.run("sync", "origin", status=1).stderr
    assert str(origin.path) in asked and "Zebrafrog" in asked and "Anyone who can fetch" in asked
    assert not refs_of(origin) and dev.status().sync is None
    assert "1 sent" in dev.run("sync", "origin", stdin="y\n").stdout
    dev.store("Later")
    assert json.loads(dev.run("sync", "--json").stdout)["sent"] == 1
    assert "origin (" in dev.run("status").stdout and contents(dev.repo.path) == before
    assert not refs_of(origin.clone("ordinary"))


def test_receive_only_sends_nothing_and_is_no_consent(dev, kim, origin):
    dev.store("A")
    dev.syncs()
    kim.store("B")
    assert kim.sync("origin", receive_only=True).received == 1
    with pytest.raises(InputError, match="--yes"):
        kim.sync()
    assert len(refs_of(origin)) == 1


def test_two_clones_in_one_home_are_one_writer(dev, origin):
    dev.store("A")
    dev.syncs()
    dev.repo = origin.clone("second")
    dev.store("B")
    assert dev.sync().sent == 1 and len(refs_of(origin)) == 1


@pytest.mark.parametrize(
    ("remote", "cure"),
    [(None, "name one"), ("orign", "it has origin"), ("", "it has origin"), (".", "clone itself")],
)
def test_a_wrong_remote_is_refused(dev, remote, cure):
    with pytest.raises(InputError, match=cure):
        dev.syncs(remote)


def test_a_separate_repository_may_have_another_hash(dev, kim, tmp_path):
    private = Repo.init(tmp_path / "memory.git", "main", "--bare", "--object-format=sha256")
    dev.store("A")
    dev.syncs("../memory.git")
    assert kim.syncs(private.path.as_uri()).received == 1


def test_offline_and_a_refused_push_show_in_status_and_lose_nothing(dev, kim, origin):
    kim.store("Kim's")
    kim.syncs()
    dev.store("A")
    hook = script(origin.path / "hooks" / "pre-receive", "echo not today >&2; exit 1")
    with pytest.raises(GitError, match=r"not today.*--receive-only"):
        dev.syncs()
    assert dev.sees() == "A Kim's"
    hook.unlink()
    away = origin.path.rename(origin.path.with_name("away"))
    with pytest.raises(GitError, match="cannot fetch"):
        dev.sync()
    assert "cannot fetch" in dev.status().problems[0]
    away.rename(origin.path)
    with pytest.raises(GitError):
        dev.syncs(away.as_uri())
    assert dev.sync().sent == kim.sync().received == 1 and dev.status().problems == ()


def test_no_program_that_the_clone_names_is_run(dev, tmp_path):
    program = script(tmp_path / "program", f"touch {tmp_path / 'ran'}")
    script(dev.repo.path / ".git" / "hooks" / "pre-push", str(program))
    for key in ("remote.origin.uploadpack", "remote.origin.receivepack", "core.sshCommand"):
        dev.repo.git("config", key, program)
    dev.store("A")
    assert dev.syncs().sent == 1 and not (tmp_path / "ran").exists()


def test_syncs_at_once_double_nothing(dev, kim, origin):
    for person, title in ((dev, "A"), (kim, "B")):
        person.store(title)
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda p: p.run("sync", "origin", "--yes"), [dev, kim, dev]))
    dev.sync()
    kim.sync()
    assert dev.sees() == kim.sees() == "A B" and len(refs_of(origin)) == 2


@pytest.mark.parametrize("step", ["fetch", "cat-file", "fast-import", "push", "repack"])
def test_a_sync_that_is_killed_loses_and_doubles_nothing(dev, kim, origin, tmp_path, step):
    for person, name in ((dev, "dev"), (kim, "kim")):
        person.store(f"{name}-forgotten")
        person.syncs()
    dev.sync()
    for person, name in ((dev, "dev"), (kim, "kim")):
        person.forget(person.find(f"{name}-forgotten").id)
        person.store(name)
    kim.sync()
    # A git that does its work and then, with a lock left behind, kills the program.
    kill = f'[ "$1" = {step} ] && touch "$GIT_DIR/shallow.lock" && kill -9 $PPID'
    script(tmp_path / "bin" / "git", f'PATH="${{PATH#*:}}" git "$@"; s=$?; {kill}; exit $s')
    env = os.environ | dev.env | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    killed = subprocess.run([*BRANCHMEM, "sync"], cwd=dev.repo.path, env=env)
    assert killed.returncode == -signal.SIGKILL
    dev.sync()
    kim.sync()
    assert dev.sees(all=True) == kim.sees(all=True) == "dev kim"
    assert "-forgotten" not in shared_on(origin) + kept_in(dev.home)


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_auto_syncs_after_a_turn_and_at_a_start_but_not_again_at_once(dev, kim, origin):
    def event(person, name, **fields):
        printed("claude", payload(person.repo.path, name, **fields), **person.env)

    dev.syncs(auto=True)
    kim.sync("origin", receive_only=True, auto=True)
    kim.store("Stays with Kim")
    event(dev, "UserPromptSubmit", prompt="From now on, always round totals to whole cents.")
    event(dev, "Stop", last_assistant_message="Noted.")
    wait_for(lambda: "whole cents" in shared_on(origin))
    before = kim.status().sync.at
    event(kim, "SessionStart", source="startup")
    wait_for(lambda: kim.status().sync.at > before)
    assert "whole cents" in kim.sees() and "Kim" not in shared_on(origin)

    event(kim, "SessionStart", source="startup")
    [next_sync] = (kim.home / "sync" / "auto").iterdir()
    assert next_sync.stat().st_mtime > before.timestamp() + 170
    assert not kim.sync(auto=False).auto and not next_sync.exists()


class Host(BaseHTTPRequestHandler):
    """Passes requests with the right password to `git http-backend`."""

    def do_GET(self):
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'dev:sesame').decode()}":
            self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm=git\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        env = os.environ | {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "dev",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
        }
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        reply = subprocess.check_output(["git", "http-backend"], input=body, env=env)
        self.server.traffic += len(body) + len(reply)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    def do_POST(self):
        self.do_GET()


@pytest.fixture
def host(origin):
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.root, server.traffic = origin.path.parent, 0
        server.url = f"http://127.0.0.1:{server.server_port}/origin.git"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_over_http_it_uses_the_persons_credentials_and_moves_only_what_is_new(
    dev, kim, host, tmp_path, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GIT_ASKPASS", str(script(tmp_path / "ask", f"touch {tmp_path / 'asked'}")))
    chance = random.Random(3)
    lines = ({"title": f"n{n}", "narrative": f"{chance.random()} " * 5} for n in range(1500))
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    dev.import_file(tmp_path / "notes.jsonl")
    for person in (dev, kim):
        person.repo.git("remote", "set-url", "origin", host.url)
    with pytest.raises(GitError) as refused:
        dev.syncs(host.url.replace("//", "//dev:wrong-word@"))
    assert "wrong-word" not in f"{refused.value} {dev.status()}"
    with pytest.raises(GitError, match="prompts disabled"):
        dev.syncs()
    assert not (tmp_path / "asked").exists()

    # Dev's helper holds only in their clone's folder. Kim's clone has a header, as a build's does.
    helper = script(tmp_path / "helper", "echo username=dev; echo password=sesame")
    (tmp_path / "work").write_text(f"[credential]\nhelper = {helper}\n")
    (tmp_path / "global").write_text(f'[includeIf "gitdir:{dev.repo.path}/"]\npath = work\n')
    dev.env["GIT_CONFIG_GLOBAL"] = str(tmp_path / "global")
    header = f"Authorization: Basic {base64.b64encode(b'dev:sesame').decode()}"
    kim.repo.git("config", "http.extraheader", header)
    assert dev.syncs().sent == kim.syncs().received == 1500
    whole, host.traffic = host.traffic, 0
    dev.store("New")
    dev.forget(700)
    assert dev.sync().sent == 1
    host.traffic -= whole // 2  # `forget` erased Dev's copy of the refs, which is fetched again
    assert kim.sync().received == 1 and host.traffic < whole / 5


@pytest.mark.parametrize("seed", range(3))
def test_three_homes_converge_after_any_order_of_changes_and_syncs(
    dev, kim, join, seed, monkeypatch
):
    monkeypatch.setattr(send, "_IDS_IN_A_FILE", 3)
    chance, people = random.Random(seed), [dev, kim, join("Ali")]
    # By the narrative, which no edit changes: who wrote it, its title, and what it supersedes.
    writer, title, older, forgotten = {}, {}, {}, {person: set() for person in people}
    for step in range(45):
        person, new = chance.choice(people), f"n{step}"
        action = chance.choice(["store", "store", "edit", "correct", "forget", "sync", "sync"])
        with person.memory() as memory:
            there = sorted(memory.list(None, all=True), key=lambda each: each.narrative)
            old = chance.choice(there) if there else None
            if action == "sync":
                memory.sync("origin", consent=True)
            elif action == "forget" and old:
                memory.forget(old.id)
                for each in people if writer[old.narrative] is person else [person]:
                    forgotten[each].add(old.narrative)
            elif action == "edit" and old and writer[old.narrative] is person:
                title[old.narrative] = memory.edit(old.id, new).title
            else:
                writer[new], title[new] = person, new
                # A second edit of a teammate's would change the first one's correction.
                corrected = {each.supersedes for each in there if not each.writer}
                if action == "edit" and old and old.id not in corrected:
                    memory.edit(old.id, new, new)
                else:
                    old = old if action == "correct" else None
                    memory.store(new, new, supersedes=old and old.id)
                older[new] = old and old.narrative
    for person in people * 2:
        person.syncs()

    for person in people:
        held = writer.keys() - forgotten[person]
        superseded = set()
        for each in held:
            while each := older[each]:
                superseded.add(each)
        assert person.sees(all=True) == " ".join(sorted(title[each] for each in held))
        assert person.sees() == " ".join(sorted(title[each] for each in held - superseded))
