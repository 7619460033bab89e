"""Two people, each with a home and a clone, on one PostgreSQL server."""

import json
import os
import time

import pytest

from tests.capture.agents import hook, payload
from tests.support.commands import run, run_json
from tests.support.postgres import Postgres, find_programs
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

LANDINGS = {
    "merge": ["merge --no-edit origin/fix"],
    "squash": ["merge --squash origin/fix", "commit -m Landed"],
    "rebase": ["cherry-pick main..origin/fix"],
}
THEIRS, MINE = "Discounts are now taken off the subtotal", "Shipping is now added after the tax"


class Clone(Repo):
    """A clone whose commits are its owner's."""

    def __init__(self, path, env):
        super().__init__(path)
        self._env = env

    def git(self, *arguments, **options):
        return super().git(*arguments, **self._env | options)


class Person:
    """Uses branchmem only as people do: through the command line, and an agent's hooks."""

    def __init__(self, name, origin):
        self._origin = origin
        self.home = origin.path.parent / name / "home"
        self.author = f"{name} <{name}@example.com>"
        self.env = {
            "BRANCHMEM_HOME": str(self.home),
            "GIT_AUTHOR_NAME": name,
            "GIT_AUTHOR_EMAIL": f"{name}@example.com",
        }
        self.clone = Clone(origin.clone(f"{name}/shop").path, self.env)

    def run(self, *arguments, **options):
        return run(self.clone, *arguments, **options, **self.env)

    def lists(self, *options):
        return run_json(self.clone, "list", *options, **self.env)

    def sees(self, *options):
        return sorted(each["title"].rstrip(".") for each in self.lists(*options))

    def hook(self, name, **fields):
        return hook("claude", payload(self.clone.path, name, **fields), **self.env)

    def briefing(self):
        return self.hook("SessionStart")

    def agent_edits(self, name, conclusion):
        """A whole turn. Everyone's session has the same id, which must not mix them up."""
        file = self.clone.path / name
        before = file.read_text() if file.exists() else None
        self.hook("UserPromptSubmit", prompt=f"Work on {name}")
        self.clone.edit(name, 5)
        self.hook(
            "PostToolUse",
            tool_name="Write",
            tool_input={"file_path": str(file), "content": file.read_text()},
            tool_response={"type": "update" if before else "create", "originalFile": before},
        )
        self.hook("Stop", last_assistant_message=f"{conclusion}.")

    def pushes(self, branch):
        self.clone.git("push", "-qu", "origin", branch)

    def has_host_squash(self, branch):
        """As a code host does it: under this author's name, with a message of its own."""
        host = self._origin.clone("host")
        host.git("merge", "-q", "--squash", f"origin/{branch}")
        host.save("Fix it (#1)", **self.env)
        host.git("push", "-q", "origin", "main", f":{branch}")

    def pulls(self):
        self.clone.git("pull", "-q", "--prune")

    def has_waiting_events(self):
        return bool(os.listdir(self.home / "spool"))

    def has_logged(self, words):
        log = self.home / "capture.log"
        return log.exists() and words in log.read_text()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def own_postgres(postgres, monkeypatch):
    """A server to stop and start, with no schema yet."""
    with Postgres(find_programs()) as server:
        monkeypatch.setenv("BRANCHMEM_DATABASE_URL", server.url())
        yield server


@pytest.fixture
def origin(repo):
    return repo.publish()


@pytest.fixture
def team(origin):
    return Person("first", origin), Person("second", origin)


@pytest.mark.parametrize("landing", LANDINGS)
def test_a_teammates_work_appears_when_i_pull_it(postgres_url, origin, team, landing):
    them, me = team
    them.clone.branch("fix")
    them.clone.commit("app.py", 5)
    them.run("store", "Theirs")
    them.clone.commit("app.py", 30)
    them.pushes("fix")
    me.clone.commit("lib.py")
    me.pushes("main")
    me.pulls()
    assert me.sees() == []

    host = origin.clone("host")
    for step in LANDINGS[landing]:
        host.git(*step.split())
    host.git("push", "-q", "origin", "main", ":fix")
    me.clone.git("fetch", "-q", "--prune")
    assert me.sees() == []
    me.pulls()
    [theirs] = me.lists()
    assert (theirs["title"], theirs["branch"], theirs["author"]) == ("Theirs", "fix", them.author)


def test_their_uncommitted_work_and_their_namesake_branch_are_not_mine(postgres_url, team):
    them, me = team
    them.clone.edit("app.py", 5)
    them.run("store", "Their edit on main", "--modified", "app.py")
    for person, title in (them, "Their finding"), (me, "My finding"):
        person.clone.branch("fix")
        person.run("store", title)
    me.clone.commit("app.py", 5)
    assert me.sees() == ["My finding"]
    assert "Their" not in me.briefing()
    assert json.loads(me.run("search", "their", "--json").stdout) == []
    assert them.sees() == ["Their edit on main", "Their finding"]
    me.clone.switch("main")
    assert me.sees() == []


def test_an_edit_lands_though_its_author_never_runs_branchmem_again(postgres_url, team):
    them, me = team
    them.clone.branch("fix")
    them.agent_edits("app.py", "Rounding now happens once")
    wait_until(lambda: not them.has_waiting_events())
    them.clone.save()
    them.clone.commit("lib.py", 9)
    them.pushes("fix")
    them.has_host_squash("fix")
    assert me.sees() == []
    me.pulls()
    assert me.sees() == ["Rounding now happens once"]
    assert "Rounding now happens once" in me.briefing()


def test_an_outage_loses_no_turn_and_leaks_none(own_postgres, team):
    them, me = team
    assert "branchmem db upgrade" in me.run("list", status=1).stderr
    them.run("db", "upgrade")
    them.run("store", "Before")

    own_postgres.stop()
    for person, name, conclusion in (them, "app.py", THEIRS), (me, "lib.py", MINE):
        person.clone.branch("fix")
        person.agent_edits(name, conclusion)
        person.clone.save()
        wait_until(lambda person=person: person.has_logged("drain: cannot use the database"))
    assert me.briefing() == ""
    assert "server is running" in me.run("store", "Refused", status=1).stderr
    status = json.loads(me.run("status", "--json", status=1).stdout)
    assert status["waiting_events"] == 3 and "server is running" in status["problems"][0]
    them.pushes("fix")
    them.has_host_squash("fix")
    them.clone.switch("main")
    them.clone.git("branch", "-qD", "fix")
    them.pulls()
    own_postgres.start()

    assert them.sees() == ["Before", THEIRS]
    assert me.sees() == ["Before", MINE]
    me.clone.git("pull", "-q", "--rebase", "origin", "main")
    authors = {each["title"].rstrip("."): each["author"] for each in me.lists()}
    assert authors == {"Before": them.author, THEIRS: them.author, MINE: me.author}
    assert them.sees() == ["Before", THEIRS]
    assert len(them.lists("--all")) == 3
    assert not them.has_waiting_events() and not me.has_waiting_events()
