"""When an agent is told something, and that it is told only once."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from branchmem import Memory
from branchmem.capture import sessions
from tests.capture.agents import (
    UNHURRIED,
    Agent,
    handled,
    hook,
    make_shop,
    payload,
    sh,
    spool_bytes,
    spooled,
)
from tests.support.commands import run, sandboxed

pytestmark = pytest.mark.slow

NOTE = "Totals are whole cents"


@pytest.fixture
def memory(sqlite_url, shop, monkeypatch):
    for name, value in UNHURRIED.items():
        monkeypatch.setenv(name, value)
    with Memory.open(cwd=shop) as opened:
        yield opened


class Session:
    """Sends a client's events to the hook, in this process, and gives what it prints."""

    def __init__(self, folder, name="s1", client="claude", **fields):
        self.folder, self.name, self.client, self.fields = folder, name, client, fields

    def send(self, event, **fields):
        sent = payload(self.folder, event, self.name, **self.fields, **fields)
        return handled(self.client, sent)

    def starts(self, source="startup"):
        return self.send("SessionStart", source=source)

    def asked(self, prompt="Go on"):
        return self.send(
            "BeforeAgent" if self.client == "gemini" else "UserPromptSubmit", prompt=prompt
        )

    def reads(self, path="shop/cart.py"):
        given = {"file_path": str(self.folder / path)}
        return self.send("PostToolUse", tool_name="Read", tool_input=given)

    def runs(self, command):
        result = {"stdout": sh(self.folder, command)}
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": result}
        return self.send("PostToolUse", **call)


@pytest.fixture
def session(memory, shop):
    """A session that was briefed before the note on the cart was stored."""
    started = Session(shop)
    started.starts()
    memory.store(NOTE, files_read=["shop/cart.py"])
    return started


def test_the_first_read_of_a_file_brings_its_note(session):
    assert session.reads("README.md") == ""
    assert "#1 " in (told := session.reads()) and NOTE in told
    assert session.reads() == ""


@pytest.mark.parametrize("command", ["cat shop/cart.py", "cd shop && sed -n 1,3p cart.py"])
def test_a_command_that_shows_a_file_is_a_read(session, command):
    assert NOTE in session.runs(command)


def test_a_file_with_an_error_in_it_is_no_failure_where_no_status_is_given(session, shop):
    (shop / "shop/cart.py").write_text("ValueError: the cart is empty\n")
    session.client = "codex"
    assert NOTE in session.runs("cat shop/cart.py")


def test_a_file_in_another_worktree_brings_the_note_that_holds_there(session, shop, tmp_path):
    sh(shop, "git worktree add -qb tax ../tax && cd ../tax && git commit -qm Tax --allow-empty")
    with Memory.open(cwd=tmp_path / "tax") as there:
        there.store("The readme names the tax", files_read=["README.md"])
    assert session.reads("README.md") == ""
    assert "names the tax" in session.reads("../tax/README.md")


def test_what_the_briefing_told_is_not_told_again_until_the_context_is_cut(session):
    assert NOTE in session.starts("clear")
    assert session.reads() == ""
    assert NOTE not in session.starts("resume")
    assert NOTE in session.starts("compact")


def test_a_session_is_told_its_own_turn_only_once_its_context_was_cut(session, agent):
    agent.asked("Is there a readme?").reads("README.md").says("The readme is bare.")
    assert session.reads("README.md") == ""
    assert "The readme is bare." in session.starts("compact") + session.reads("README.md")


def test_a_prompt_brings_the_note_that_clearly_matches_it_once(session, memory):
    memory.store("Refunds restock twice because the webhook and the admin page both fire")
    assert session.asked("Add a dark mode to the settings page") == ""
    assert "both fire" in session.asked("Why do refunds restock twice from the webhook?")
    assert session.asked("So refunds restock twice from the webhook. Fix that.") == ""


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_command_that_fails_as_before_brings_what_worked_then(session, shop, client):
    error = "OSError: libvips.so.42: cannot open shared object file"
    other = Agent(shop, "other").asked("Start the shop")
    other.uses("Bash", {"command": "make serve"}, error, failed=True)
    other.ran("apt-get install -y libvips42", "").ran("make serve", "Listening on 8000")
    other.says("The shop starts once libvips42 is installed.")

    session.client, call = client, {"tool_name": "Bash", "tool_input": {"command": "make serve"}}
    event = "PostToolUseFailure" if client == "claude" else "PostToolUse"
    assert "libvips42" in session.send(event, **call, error=error, tool_response=error)
    later = f"Waited 3 seconds\n{error}"
    assert session.send(event, **call, error=later, tool_response=later) == ""


def test_a_cure_is_told_though_the_error_names_another_worktree(session, shop, tmp_path):
    sh(shop, "git worktree add -q --detach ../tax")
    error, call = "OSError: no lock file in {}", {"command": "make serve"}
    other = Agent(tmp_path / "tax", "other").asked("Start the shop")
    other.uses("Bash", call, error.format(tmp_path / "tax"), failed=True)
    other.ran("poetry lock", "").ran("make serve", "").says("The shop needs its lock file.")
    with Memory.open(cwd=tmp_path / "tax") as there:
        there.promote(there.list()[0].id, everywhere=True)

    failure = {"tool_name": "Bash", "tool_input": call, "error": error.format(shop)}
    told = session.send("PostToolUseFailure", **failure)
    assert "(OSError: no lock file in .), then passed after `poetry lock`" in told


@pytest.mark.parametrize("client", ["gemini", "copilot"])
def test_a_client_that_drops_the_briefing_on_resuming_gets_it_again(session, client):
    session.client = client
    assert NOTE in session.starts()
    assert NOTE in session.starts("resume")


def test_a_briefing_that_the_client_would_drop_comes_with_the_next_prompt(session):
    session.client = "gemini"
    assert session.starts("clear") == ""
    assert NOTE in session.asked()
    assert session.asked() == ""


@pytest.mark.parametrize(
    ("client", "event"), [("gemini", "PreCompress"), ("copilot", "PreCompact")]
)
def test_a_compaction_that_takes_no_context_brings_the_briefing_afterwards(session, client, event):
    session.client = client
    assert NOTE in session.starts()
    assert session.send(event, trigger="manual") == ""
    assert NOTE in session.asked()


def test_a_session_whose_start_went_unheard_is_briefed_at_its_first_prompt(session, memory, shop):
    assert NOTE in Session(shop, "other").asked()
    assert memory.status().last_session.late


def test_a_start_that_the_first_prompt_overtook_briefs_no_second_time(session, memory, shop):
    other = Session(shop, "other", "copilot")
    assert NOTE in other.asked()
    assert other.starts("new") == ""
    assert not memory.status().last_session.late


def test_a_hook_that_waits_in_vain_for_another_captures_and_tells_nothing(session):
    with sessions.Record("s1"):
        assert session.reads() == ""
    assert len(spooled()) == 1
    assert NOTE in session.reads()


def test_a_subagent_is_told_what_its_parent_was(session, shop):
    assert NOTE in session.reads()
    assert NOTE in Session(shop, agent_id="a1", agent_type="Explore").reads()


def test_hooks_that_run_side_by_side_tell_a_note_once(session, memory, shop):
    files = [f"part{number}.py" for number in range(3)]
    for name in files:
        (shop / name).write_text(f"# {name}\n")
    memory.store("The parts share one lock", files_modified=files)
    with ThreadPoolExecutor(len(files)) as pool:
        assert "".join(pool.map(session.reads, files)).count("share one lock") == 1


def test_a_move_to_another_branch_brings_what_is_new_there_once(session, memory, shop):
    sh(shop, "git switch -qc tax && git commit -qm Tax --allow-empty")
    memory.store("The tax is added last")
    sh(shop, "git switch -q main")
    assert "added last" not in session.asked()
    told = session.runs("git switch -q tax")
    assert "main" in told and "added last" in told
    assert session.asked() == ""


@pytest.mark.parametrize("command", ["git switch -qc new", "git switch -q --detach"])
def test_a_new_branch_and_a_passing_detachment_are_no_moves(session, command):
    assert session.runs(command) == ""


def test_a_move_to_another_repository_is_told_and_a_trip_outside_git_is_not(session, tmp_path):
    shop, session.folder = session.folder, tmp_path
    assert session.runs("ls") == ""
    session.folder = shop
    assert session.runs("ls") == ""
    session.folder = make_shop(tmp_path / "billing")
    with Memory.open(cwd=session.folder) as there:
        there.store("Invoices are numbered by year")
    assert "numbered by year" in session.asked()


def test_the_person_sees_a_line_at_the_start_and_for_a_rule(session):
    assert "1 observation" in json.loads(session.starts())["systemMessage"]
    shown = json.loads(session.asked("From now on, use pnpm."))["systemMessage"]
    assert "From now on, use pnpm." in shown and "branchmem forget" in shown
    assert "systemMessage" not in session.asked("Use pnpm for this.")


def test_with_capture_off_the_agent_is_told_and_none_of_its_words_are_kept(session, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_CAPTURE", "off")
    assert "rule" not in session.asked("From now on, use Zebrafrog.")
    assert NOTE in session.reads()
    assert b"Zebrafrog" not in spool_bytes()


def test_forgetting_a_turn_takes_its_prompt_from_the_sessions_record(session, memory, agent):
    session.asked("Why does Zebrafrog Ltd pay twice?")
    agent.reads("README.md").says("The webhook fires twice.")
    memory.forget(memory.list()[0].id)
    assert b"Zebrafrog" not in spool_bytes()


def test_status_says_what_the_projects_last_session_was_told(session, memory, shop, tmp_path):
    session.starts()
    memory.store("The readme is bare", files_read=["README.md"])
    session.reads("README.md")
    Session(make_shop(tmp_path / "billing"), "other").starts()
    shown = run(shop, "status").stdout
    assert "briefed on time with 1 observation (#1); then told 1 observation (#2)" in shown


@pytest.mark.parametrize("wait", ["0.001", "soon"])
def test_a_briefing_that_is_late_comes_with_the_next_prompt(session, memory, shop, wait):
    start = hook("claude", payload(shop, "SessionStart"), BRANCHMEM_BRIEFING_WAIT=wait)
    is_late = NOTE not in start
    assert is_late or wait == "soon"
    assert (NOTE in session.asked()) == is_late
    assert memory.status().last_session.late == is_late
    assert ("BRIEFING_WAIT is" in str(memory.status().problems)) == (wait == "soon")


def test_in_a_sandbox_the_agent_is_told_once_and_the_person_that_nothing_is_kept(
    memory, shop, tmp_path
):
    memory.store(NOTE, files_read=["shop/cart.py"])
    memory.close()
    (temporary := tmp_path / "tmp").mkdir()

    def send(event, **fields):
        sent = json.dumps(payload(shop, event, **fields))
        return sandboxed(shop, "hook", "claude", stdin=sent, TMPDIR=str(temporary)).stdout

    assert NOTE in send("SessionStart")
    reply = json.loads(send("UserPromptSubmit", prompt="Why does Zebrafrog pay twice?"))
    assert "cannot keep this turn" in reply["systemMessage"]
    read = {"tool_name": "Read", "tool_input": {"file_path": str(shop / "shop/cart.py")}}
    assert send("PostToolUse", **read) == ""
    assert not [path for path in temporary.glob("*/*") if b"Zebrafrog" in path.read_bytes()]
