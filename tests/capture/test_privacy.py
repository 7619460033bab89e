"""No secret reaches the home, however a session comes by it."""

import os
import re

import pytest

from tests.capture.agents import Agent, spool_bytes, spooled

# Put together here, so that no scanner takes this file for a leak.
KEY = "ghp_" + "q7Zk2LmX9vTb4NcR8wYd3HsF6jPa5GuE1oKi"
PASSWORD = "Qv" + "k7Lm2aH9c3Gd"


def answer():
    return spooled()[-1]["last_assistant_message"]


@pytest.mark.parametrize(
    ("command", "output", "secret"),
    [
        ("terraform output -raw db_password", "§", "swordfish"),
        ("terraform output -json", '{\n  "db": {\n    "value": "§"\n  }\n}', PASSWORD),
        ("kubectl get secret db -o jsonpath='{.data.url}' | base64 -d", "§", "hunter2"),
        ("kubectl get secret db -o yaml", "data:\n  URL: §\nkind: Secret", "cG9zdGdyZXM6Ly9h=="),
        ("aws secretsmanager get-secret-value --secret-id db", '{"a": "§"}', PASSWORD),
        ("aws ssm get-parameter --name /db --with-decryption", "§", PASSWORD),
        ("docker exec db printenv POSTGRES_PASSWORD", "§", "correct-horse-battery"),
        ("docker exec db env", "HOME=/root\nSIGNING=§", PASSWORD),
        ("docker compose config", "    environment:\n      SIGNING: §", PASSWORD),
        ("gh auth token", "§", "da39a3ee5e6b4b0d3255bfef95601890afd80709"),
        ("gcloud auth print-access-token", "§\n", PASSWORD),
        ("op read op://shop/db/login", "§", "swordfish"),
        ("pass show shop/db", "§\nuser: app", "Tr0ub4dor&3"),
        ("vault kv get shop/db", "Key    Value\nlogin  §", PASSWORD),
        ("security find-generic-password -w -s shop", "§", "swordfish"),
        ("heroku config -a shop", "=== shop\nSIGNING: §", PASSWORD),
        ("git credential fill", "username=app\npassword=§", "swordfish"),
        ("echo $STRIPE_KEY", "§", PASSWORD),
        ("cat /run/secrets/db", "§", "swordfish"),
        ("cat .env", "URL=postgres://app:§@db/shop", "swordfish"),
        ("cat prod.tfvars", 'login = "§"', PASSWORD),
        ("cat .env", "SIGNING=§", "Summer24Pass"),
        ("cat .env", "SIGNING=§", "QvkLmaHcGdxTw"),
        ("echo SIGNING=§ >> .env", "", PASSWORD),
        ("cat compose.yml", "  POSTGRES_PASSWORD: §\n", "swordfish"),
        ("./login.sh", "§", PASSWORD),
        ("mysql -uroot -p'§' shop", "ERROR 1045: § was refused", "$" + PASSWORD),
    ],
)
def test_a_secret_that_a_command_shows_stays_masked_in_the_answer(agent, command, output, secret):
    agent.ran(command.replace("§", secret), output.replace("§", secret))
    agent.ran(f"./connect app {secret}", f"error: {secret} is wrong")
    agent.says(f"I logged in with `{secret}`, and it works.")
    assert answer() == "I logged in with `[redacted]`, and it works."
    assert secret.encode() not in spool_bytes()


@pytest.mark.parametrize(
    ("prompt", "secret"),
    [
        ("Log in with <private>§</private>", "swordfish"),
        ("Log in with <private>§</private>", "correct horse battery staple"),
        ("<private>The PIN is §, as before.</private> Go on.", "4821"),
        ("<private>It is for § in May", "Zebrafrog"),
        ("The password is §", "swordfish"),
    ],
)
def test_a_secret_in_a_prompt_stays_masked_in_later_turns(agent, prompt, secret):
    agent.asked(prompt.replace("§", secret)).says("Done.").asked("Again").says(f"I used {secret}.")
    assert answer() == "I used [redacted]."
    # As a word, since a PIN's digits can be part of a time, an id or a folder's name.
    assert not re.search(rf"(?<![\w.-]){secret}(?!\w)".encode(), spool_bytes())


def test_the_ordinary_settings_beside_a_secret_stay_in_the_answer(agent):
    settings = "MODE=production\nHOST=db.example.com\nZONE=us-east-1\nPORT=5432\nS3_BUCKET=/srv/a1"
    agent.writes(".env", f"{settings}\nDB_PASSWORD=postgres\n").reads(".env")
    agent.ran("terraform output -raw zone", "us-east-1").ran("git rev-parse HEAD", "da39a3ee5e6b4b")
    agent.ran("curl -H 'X-Token: none' localhost", "Unauthorized")
    said = f"Unauthorized by postgres at da39a3ee5e6b4b with {settings}"
    assert agent.says(said) and answer() == said


def test_the_names_in_code_that_speaks_of_secrets_stay_in_the_answer(agent):
    code = "// Web3Auth, since a3a96daa\nToken: challengeURL,\nerrors.As(err, *url.URL) v0.6.0"
    agent.ran("grep -n -A3 credential auth.go", f"{code}\nprivateKey: Uint8Array")
    said = "Web3Auth hands `challengeURL` a Uint8Array since a3a96daa: see errors.As in v0.6.0."
    assert agent.says(said) and answer() == said


def test_what_is_withheld_is_forgotten_a_month_later(agent, shop, home):
    agent.asked("<private>swordfish</private>")
    [old] = (home / "withheld").iterdir()
    os.utime(old, (0, 0))
    Agent(shop, "s2").asked("<private>marlin</private>").says("A swordfish, not a marlin.")
    assert answer() == "A swordfish, not a [redacted]."
    assert not old.exists()


@pytest.mark.parametrize(
    ("command", "output", "kept"),
    [
        ("./deploy", "Deployed as app with marker", ""),
        ("pytest tests/test_token.py", "marker\n3 passed", "3 passed"),
        ("./deploy", f"marker\nerror: {PASSWORD} is refused", "error: [redacted] is refused"),
        ("vault read shop/db", "error: marker", "[withheld]"),
    ],
)
def test_only_tallies_and_errors_are_kept_of_an_output(agent, command, output, kept):
    agent.ran(command, output).uses("mcp__db__query", {}, "marker")
    assert [event["tool_response"] for event in spooled()] == [kept, ""]


def test_secrets_are_masked_in_every_part_of_a_turn(agent):
    agent.asked(f"Use {KEY} <private>my salary</private>")
    agent.ran(f"deploy {KEY}", f"using {KEY}")
    agent.uses("mcp__db__connect", {"login": {"password": "swordfish"}}, {"rows": [KEY]})
    agent.writes("settings.py", f"GITHUB = '{KEY}'\n").says(f"Deployed with {KEY}.")
    assert len(spooled()) == 5
    assert not any(text in spool_bytes() for text in (KEY[4:].encode(), b"salary", b"swordfish"))


@pytest.mark.parametrize("filler", ["word ", "-"])
@pytest.mark.parametrize("length", [3_000, 100_000])
def test_trimming_never_leaves_half_a_secret(agent, filler, length):
    for offset in range(1_960, 2_010, 7):
        edge, middle = (filler * offset)[:offset], filler * length
        agent.ran("build", f"{edge}{KEY} {middle} {KEY} {edge}")
    agent.ran("build", f"{middle}<private>{middle} salary")
    assert not any(text in spool_bytes() for text in (KEY[4:10].encode(), KEY[-6:].encode()))
    assert b"salary" not in spool_bytes()


def test_the_contents_of_env_and_key_files_are_never_captured(agent, shop):
    agent.writes(".env", "MODE=marker\n").reads(".env").writes("id_rsa", "marker")
    (shop / "settings").symlink_to(".env")
    agent.reads("settings").runs("cat settings").runs("cat .env*").runs("echo B=marker >> .env")
    agent.runs("grep -r MODE .").runs("git add .env && git diff --cached")
    agent.runs("git diff --cached").ran("env", "MODE=marker")
    agent.ran("""python -c "print(open('.env').read())" """, "MODE=marker")
    agent.uses("Grep", {"pattern": "MODE"}, {"content": "config/prod.env:1:MODE=marker"})
    agent.uses("apply_patch", {"command": "*** Add File: .env.local\n+MODE=marker"})
    assert len(spooled()) == 14
    assert b"marker" not in spool_bytes()


def test_an_example_env_file_is_an_ordinary_one(agent):
    agent.writes(".env.example", "MODE=marker\n")
    assert b"marker" in spool_bytes()


@pytest.mark.parametrize(
    ("tool", "given", "output"),
    [
        ("read_many_files", {"include": ["**"]}, ["--- /my shop/.env ---\n\nMODE=marker\n"]),
        ("Grep", {"pattern": "MODE"}, "C:\\work\\shop\\.env:1:MODE=marker"),
        ("PowerShell", {"command": "Get-ChildItem Env:"}, "MODE  marker"),
    ],
)
def test_other_ways_to_show_the_environment_are_withheld(agent, tool, given, output):
    agent.uses(tool, given, output)
    assert spooled()[0]["tool_response"] == "[withheld]"
