"""`install` and `uninstall`, on settings files as people keep them."""

import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from branchmem.capture import spool
from branchmem.clients import NAMES, named
from branchmem.clients.hook_files import for_powershell
from branchmem.clients.install import install, installed_clients, launcher, uninstall
from branchmem.clients.jsonc import Document
from branchmem.core.errors import InputError
from tests.capture.agents import payload
from tests.support.commands import run

HOOKS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/branchmem.json",
    "cursor": ".cursor/hooks.json",
}
SERVERS = [
    *(".claude.json", ".copilot/mcp-config.json", ".cursor/mcp.json"),
    ".config/opencode/opencode.json",
]
SETTINGS = """\
// Mine
{
  "version": 1,
  "theme": "dark", /* for the night */
  "hooks": {
    "SessionStart": [
      {"matcher": "startup", "hooks": [{"type": "command", "command": "echo branchmem"}]} // hi
    ]
  },
  "mcpServers": {"docs": {"url": "https://example.com//mcp"}}
}
"""
CONFIG = """\
# Mine
model = "small"  # cheap

[mcp_servers.docs]
command = "docs"

# Trusted
[projects."/src/shop"]
trust_level = "trusted"
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and shell")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def hooks_of(user, client):
    return json.loads((user / HOOKS[client]).read_text("utf-8"))["hooks"]


def hook_line(user, client):
    [first] = next(iter(hooks_of(user, client).values()))
    return first.get("hooks", [first])[0]["command"]


def run_as_client(line, folder, sent="", **env):
    """With neither our settings nor our folder on its PATH."""
    env = {"PATH": os.path.dirname(shutil.which("git")), "HOME": os.environ["HOME"], **env}
    options = {"cwd": folder, "env": env, "capture_output": True, "text": True}
    return subprocess.run(line, shell=isinstance(line, str), input=sent, **options)


@pytest.mark.parametrize(
    ("client", "events", "timeout"),
    [
        (
            "claude",
            "PreToolUse PostToolUse PostToolUseFailure SubagentStart SubagentStop Stop",
            10,
        ),
        ("codex", "PreToolUse PostToolUse SubagentStart SubagentStop Stop", 10),
        ("gemini", "BeforeTool AfterTool PreCompress AfterAgent", 10_000),
    ],
)
def test_each_client_gets_its_own_events(user, client, events, timeout):
    install(client)
    hooks = hooks_of(user, client)
    assert list(hooks)[2:] == [*events.split(), "SessionEnd"]
    assert hooks["SessionStart"][0]["hooks"][0]["timeout"] == timeout
    assert installed_clients() == {client: []}


@pytest.mark.parametrize("client", NAMES)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_install_repeats_and_uninstall_gives_every_byte_back(user, client, mark, newline):
    for name in {*HOOKS.values(), *SERVERS} - {HOOKS["copilot"]}:
        write(user / name, mark + SETTINGS.replace("\n", newline))
    write(user / ".codex/config.toml", mark + CONFIG.replace("\n", newline))
    before = contents(user)

    assert len(install(client).changes) == 2
    installed = contents(user)
    for data in map(installed.get, before):
        assert data.count(b"\n") == data.count(newline.encode())
        assert data.startswith(mark.encode())
    assert install(client).changes == []
    assert contents(user) == installed

    uninstall(client)
    assert contents(user) == before
    assert installed_clients() == {}


@posix
@pytest.mark.parametrize("client", HOOKS)
def test_the_hook_runs_off_the_path_and_imports_nothing_from_the_project(
    user, shop, client, tmp_path, monkeypatch
):
    monkeypatch.setenv("BRANCHMEM_HOME", str(user / "my memory"))
    (user / "my env").symlink_to(sys.prefix)
    python = user / "my env" / os.path.relpath(sys.executable, sys.prefix)
    monkeypatch.setattr(sys, "executable", str(python))
    install(client)
    for name in "json.py", "branchmem.py", "sitecustomize.py":
        write(shop / name, "raise SystemExit('the project was imported')")

    name = next(name for name, kind in named(client).events.items() if kind == "prompt")
    sent = json.dumps(payload(shop, name, prompt="Fix the cart"))
    done = run_as_client(hook_line(user, client), shop, sent, PYTHONPATH=str(shop))
    assert (done.returncode, done.stderr) == (0, "")
    assert [spool.read(entry.name)["prompt"] for entry in spool.entries()] == ["Fix the cart"]


@posix
@pytest.mark.parametrize(("client", "status"), [("gemini", 1), ("copilot", 0)])
def test_a_client_is_not_blocked_once_our_python_is_gone(user, client, status):
    install(client)
    line = hook_line(user, client).replace(sys.executable, "/gone/python")
    assert run_as_client(line, user).returncode == status


def test_settings_reach_the_server_and_the_environment_overrules_them(user, repo, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_DATABASE_URL", f"sqlite:///{user / 'saved.db'}")
    install("claude")
    server = json.loads((user / ".claude.json").read_text("utf-8"))["mcpServers"]["branchmem"]
    assert server["args"][-1] == "mcp"
    status = [server["command"], *server["args"][:-1], "status"]
    assert "saved.db" in run_as_client(status, repo.path, BRANCHMEM_DATABASE_URL="").stdout
    assert "problem" not in run_as_client(status, repo.path).stdout
    live = f"sqlite:///{user / 'live.db'}"
    assert "live.db" in run_as_client(status, repo.path, BRANCHMEM_DATABASE_URL=live).stdout


@posix
def test_a_password_lies_in_one_private_file_until_the_last_client_goes(
    user, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("BRANCHMEM_DATABASE_URL", "postgresql://dev:hunter2@127.0.0.1/memory")
    monkeypatch.setenv("BRANCHMEM_PROJECT", "shop")
    assert "hunter2" not in run(user, "install", "codex", "--dry-run").stdout
    for client in NAMES:
        install(client)
    saved = home / "agents.env"
    assert [path for path, data in contents(tmp_path).items() if b"hunter2" in data] == [saved]
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert "PROJECT" not in saved.read_text()
    for client in NAMES:
        assert saved.exists()
        uninstall(client)
    assert not saved.exists()


@posix
def test_a_linked_file_stays_linked_and_keeps_its_mode(user):
    real = write(user / "dotfiles/claude.json", "{}\n")
    real.chmod(0o664)
    (user / ".claude").mkdir()
    (user / HOOKS["claude"]).symlink_to("../dotfiles/claude.json")
    install("claude")
    assert (user / HOOKS["claude"]).is_symlink()
    assert "hook claude" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o664
    assert stat.S_IMODE((user / ".claude.json").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("client", "variable", "names"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", {"settings.json", ".claude.json"}),
        ("codex", "CODEX_HOME", {"hooks.json", "config.toml"}),
        ("gemini", "GEMINI_CLI_HOME", {".gemini/settings.json"}),
    ],
)
def test_a_client_is_found_where_its_variable_says(user, monkeypatch, client, variable, names):
    monkeypatch.setenv(variable, str(user / "elsewhere"))
    install(client)
    assert set(contents(user)) == {user / "elsewhere" / name for name in names}
    assert installed_clients() == {client: []}


@pytest.mark.parametrize(
    ("client", "name", "text", "cause"),
    [
        ("claude", ".claude.json", '{\n  "a": 1\n  "b": 2\n}', "line 3, column 3"),
        ("claude", ".claude.json", '{"mcpServers": []}', "mcpServers is not an object"),
        ("claude", HOOKS["claude"], '{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        ("gemini", HOOKS["gemini"], "[]", "not an object"),
        ("gemini", HOOKS["gemini"], "{}".encode("utf-16"), "not UTF-8"),
        ("codex", ".codex/config.toml", "model = \n", "not TOML"),
        ("codex", ".codex/config.toml", "mcp_servers = 1\n", "not a table"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_and_none_changes(user, client, name, text, cause):
    path = write(user / name, text)
    before = contents(user)
    with pytest.raises(InputError, match=cause) as refusal:
        install(client)
    assert str(path) in str(refusal.value)
    assert contents(user) == before


def test_a_hook_written_by_hand_is_updated_and_its_neighbour_stays(user):
    theirs = {"type": "command", "command": "notify-send done"}
    by_hand = {"type": "command", "command": "/old/bin/branchmem hook claude", "timeout": 30}
    groups = [{"hooks": [by_hand, theirs]}, {"matcher": "*", "hooks": [by_hand]}]
    write(user / HOOKS["claude"], json.dumps({"hooks": {"Stop": groups}}))
    install("claude")
    updated = by_hand | {"command": hook_line(user, "claude")}
    assert hooks_of(user, "claude")["Stop"] == [{"hooks": [updated, theirs]}]
    uninstall("claude")
    assert hooks_of(user, "claude") == {"Stop": [{"hooks": [theirs]}]}


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "small"',
        'mcp_servers = { docs = { command = "docs" } }\n',
        'mcp_servers.docs.command = "docs"\n',
        '[mcp_servers]\ndocs = { command = "docs" }\n',
        'note = """\n[mcp_servers.branchmem]\nis = "text"\n"""\n',
    ],
)
def test_any_form_of_toml_takes_the_server_and_gives_it_up(user, text):
    path = write(user / ".codex/config.toml", text)
    before = tomlkit.parse(text).unwrap()
    install("codex")
    server = tomlkit.parse(path.read_text())["mcp_servers"]["branchmem"]
    assert server["command"] == sys.executable
    assert "BRANCHMEM_DATABASE_URL" in server["env_vars"]
    uninstall("codex")
    assert tomlkit.parse(path.read_text()).unwrap() == before


def test_what_follows_our_table_survives_an_update_and_its_removal(user):
    ours = '\n[mcp_servers.branchmem]\ncommand = "branchmem"\nenabled = false\n'
    following = '\n# About the profile\n[profiles.fast]\nmodel = "small"\n'
    path = write(user / ".codex/config.toml", CONFIG + ours + following)
    install("codex")
    server = tomlkit.parse(path.read_text())["mcp_servers"]["branchmem"]
    assert (server["command"], server["enabled"]) == (sys.executable, False)
    uninstall("codex")
    assert path.read_text() == CONFIG + following


@pytest.mark.parametrize(
    ("text", "grace"), [(CONFIG, 5000), ("mcp_optional_startup_grace_ms = 0\n", 0)]
)
def test_codex_waits_for_the_server_unless_the_person_chose_how_long(user, text, grace):
    path = write(user / ".codex/config.toml", text)
    install("codex")
    assert tomlkit.parse(path.read_text())["mcp_optional_startup_grace_ms"] == grace
    uninstall("codex")
    assert path.read_text() == text


def test_a_dry_run_shows_the_lines_and_writes_nothing(user, home):
    printed = run(user, "install", "codex", "--dry-run").stdout
    assert f"Would change {user / '.codex/config.toml'}" in printed.replace("/", os.sep)
    assert "+[mcp_servers.branchmem]" in printed
    assert list(user.iterdir()) == []
    assert not home.exists()


def test_the_person_is_told_what_is_left_to_do(user):
    assert "approve the hooks with /hooks" in run(user, "install", "codex").stdout


@pytest.mark.parametrize(
    ("client", "text", "obstacles"),
    [
        ("claude", '{"disableAllHooks": true}', ["disableAllHooks"]),
        ("claude", "\ufeff{} // mine", ["the comments"]),
        ("codex", "\ufeff{} // mine", ["the comments", "the byte order mark"]),
        ("gemini", '{"hooksConfig": {"enabled": false}} // mine', ["hooksConfig.enabled"]),
    ],
)
def test_what_keeps_the_client_from_running_hooks_is_named(user, client, text, obstacles):
    write(user / HOOKS[client], text)
    assert re.findall("until you remove (.*) from", "\n".join(install(client).advice)) == obstacles


def test_uninstalling_what_is_not_installed_makes_no_file(user):
    assert run(user, "uninstall", "gemini").stdout == "Not installed for gemini.\n"
    assert list(user.iterdir()) == []


def test_powershell_gets_a_call_with_its_own_quoting():
    words = [r"C:\Users\O'Neil\python.exe", *launcher()[1:4], "hook", "codex"]
    line = for_powershell(words)
    assert line.startswith(r"& 'C:\Users\O''Neil\python.exe' '-I' '-c' 'from ")
    text = json.dumps({"hooks": {"Stop": [{"hooks": [{"command": line}]}]}})
    assert named("codex").hooks().programs(text) == [words[0]]


def test_with_no_name_each_client_that_is_found_is_installed_and_removed(user, tmp_path):
    (user / ".copilot").mkdir()
    write(tmp_path / "bin/opencode", "").chmod(0o755)
    run(user, "install", PATH=str(tmp_path / "bin"))
    assert installed_clients() == {"copilot": [], "opencode": []}
    run(user, "uninstall")
    assert installed_clients() == {}
    assert {data.strip() for data in contents(user).values()} == {b"{}"}


def test_with_no_name_and_no_client_the_choices_are_listed(user):
    assert "claude, codex" in run(user, "install", status=1, PATH="").stderr


def test_typed_commands_and_a_second_install_keep_to_the_saved_store(user, repo):
    run(repo, "install", "claude", BRANCHMEM_DATABASE_URL=f"sqlite:///{user / 'team.db'}")
    install("codex")
    assert "team.db" in run(repo, "status").stdout
    run(repo, "install", "codex", BRANCHMEM_DATABASE_URL="")
    assert "team.db" not in run(repo, "status").stdout


@pytest.mark.parametrize("client", NAMES)
def test_hooks_whose_python_is_gone_are_found_and_mended(user, client):
    install(client)
    path = Path(named(client).hooks_file())
    path.write_text(path.read_text().replace(sys.executable, "/gone/python"))
    [problem] = installed_clients()[client]
    assert "/gone/python" in problem and f"`branchmem install {client}`" in problem
    install(client)
    assert installed_clients() == {client: []}


@posix
def test_a_hook_that_the_last_release_installed_works_and_is_replaced(user, shop, home):
    launch = "from branchmem.cli.launch import main; main()"
    line = shlex.join([sys.executable, "-I", "-c", launch, "--home", str(home), "hook", "claude"])
    old = {"type": "command", "command": line, "timeout": 10}
    write(user / HOOKS["claude"], json.dumps({"hooks": {"Stop": [{"hooks": [old]}]}}))
    run_as_client(line, shop, json.dumps(payload(shop, "UserPromptSubmit", prompt="Fix the cart")))
    assert [spool.read(entry.name)["prompt"] for entry in spool.entries()] == ["Fix the cart"]
    install("claude")
    assert len(hooks_of(user, "claude")["Stop"]) == 1


def test_opencodes_settings_may_have_comments_and_trailing_commas(user):
    text = '{\n  // Mine\n  "mcp": {\n    "docs": {"type": "remote",},\n  },\n}\n'
    path = write(user / ".config/opencode/opencode.jsonc", text)
    install("opencode")
    document = Document(path, path.read_text(), trailing_commas=True)
    assert document.get(("mcp", "branchmem", "command"))[-1] == "mcp"
    uninstall("opencode")
    assert contents(user) == {path: text.encode()}


def test_status_says_when_no_agent_has_the_hooks(repo, sqlite_url):
    assert "`branchmem install` adds them" in run(repo, "status").stdout
    run(repo, "install", "claude")
    assert "`branchmem install` adds them" not in run(repo, "status").stdout
