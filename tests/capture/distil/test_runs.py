"""What is said of a command is true, or nothing is said."""

import pytest

from branchmem.capture.distil import distil
from tests.capture.agents import spooled

FAILURE = "E   assert 1990 == 1800\nFAILED tests/a.py::test_total\n== 1 failed in 1s =="
FAILED = "`pytest` failed (tests/a.py::test_total: assert 1990 == 1800)"


def fails(agent, command, output=FAILURE):
    return agent.uses("Bash", {"command": command}, f"Exit code 1\n{output}", failed=True)


def told(agent):
    agent.says("Totals are rounded once.")
    [piece] = distil(spooled())
    return piece.draft


def test_a_test_that_an_edit_mends_is_a_bug_fix(agent):
    agent.ran("ls -la", "shop").ran("pytest 2>&1 | tail -20", FAILURE).writes("a.py", "a")
    draft = told(agent.ran("pytest", "3 passed").ran("ruff check", "All checks passed!"))
    assert draft.type == "bugfix"
    assert draft.facts == [f"{FAILED}, then passed", "Ran `ruff check` (All checks passed!)"]


def test_a_lint_retry_is_no_bug_fix(agent):
    fails(agent, "npm run lint", "1 problem").writes("a.js", "a").ran("npm run lint", "")
    assert told(agent).type == "change"


def test_mending_what_the_turn_itself_broke_is_no_bug_fix(agent):
    fails(agent.writes("a.py", "a"), "pytest").writes("a.py", "b").ran("pytest", "3 passed")
    assert told(agent).type == "change"


def test_a_failure_after_the_last_edit_stands(agent):
    fails(agent.writes("a.py", "a"), "pytest").ran("ruff check", "")
    assert told(agent).facts == [FAILED, "Ran `ruff check`"]


def test_nothing_is_said_of_a_run_that_was_not_seen_to_end(agent):
    fails(agent, "pytest").writes("a.py", "a")
    agent.uses("Bash", {"command": "pytest", "run_in_background": True}, {"stdout": ""})
    assert told(agent).facts == []


def test_a_pass_from_before_the_last_edit_is_not_told(agent):
    assert told(agent.ran("pytest", "3 passed").writes("a.py", "a")).facts == []


@pytest.mark.parametrize("output", ["error: no mock server", "error: no server\n1 failed attempt"])
def test_a_run_that_exits_with_zero_has_not_failed(agent, output):
    assert told(agent.ran("bun test", output)).facts == ["Ran `bun test`"]


def test_a_chain_fails_as_a_whole(agent):
    fails(agent, "go build ./... 2>&1 && go test ./...", "--- FAIL: TestImport (0.0s)\nFAIL")
    assert told(agent).facts == ["`go build ./... && go test ./...` failed (TestImport)"]


def test_a_filter_that_finds_nothing_is_no_failure(agent):
    assert told(fails(agent, "make test | grep FAIL", "")).facts == ["Ran `make test`"]


def test_a_filtered_output_proves_no_pass(agent):
    fails(agent, "pytest").writes("a.py", "a").ran("pytest | head -3", "test_a.py ...")
    assert told(agent).facts == []


def test_the_command_that_cured_a_failure_is_named(agent):
    fails(agent, "make serve", "OSError: libvips.so is missing").ran("apt-get install libvips", "")
    assert (
        told(agent.ran("make serve", ""))
        .facts[0]
        .endswith("then passed after `apt-get install libvips`")
    )


def test_the_same_command_through_a_runner_worked_instead(agent):
    fails(agent, "pytest", "bash: pytest: command not found").ran("uv run pytest", "3 passed")
    assert told(agent).facts[0].endswith("not found), then `uv run pytest` worked")


def test_the_command_that_worked_instead_is_named(agent):
    fails(agent, "python seed.py", "bash: python: command not found").ran("python3 seed.py", "")
    assert told(agent).facts[0].endswith("not found), then `python3 seed.py` worked")


def test_a_command_is_told_as_it_would_be_typed_at_the_top_of_the_worktree(agent, shop):
    agent.ran(f"cd {shop}\nmake docs", "").ran(f"cd {shop}/shop && make seed", "")
    assert told(agent).facts == ["Ran `make docs`", "Ran `cd shop && make seed`"]


def test_a_script_of_several_lines_is_not_told_as_one_command(agent):
    assert told(agent.ran("make seed\nmake serve", "")).facts == []


@pytest.mark.parametrize(
    ("printed", "kept"),
    [
        ("{}/shop/cart.py:3:1: no name", "shop/cart.py:3:1: no name"),
        ("Error: no module file://{}/a.js", "Error: no module a.js"),
        ("OSError: no lock in '{}'", "OSError: no lock in '.'"),
        ("OSError: cannot read /etc/shop.conf", "OSError: cannot read /etc/shop.conf"),
    ],
)
def test_an_error_names_files_from_the_top_of_the_worktree(agent, shop, printed, kept):
    fails(agent, "make serve", printed.format(shop))
    assert told(agent).facts == [f"`make serve` failed ({kept})"]


def test_a_path_in_an_error_is_told_from_the_top_of_the_worktree(agent, shop):
    fails(agent, "python -m shop", f"ImportError: no name 'refund' ({shop}/shop/cart.py)")
    assert "(shop/cart.py)" in told(agent).facts[0]


@pytest.mark.parametrize(("command", "is_told"), [("make lint", False), ("make test", True)])
def test_a_linters_fix_may_have_mended_lint_but_no_test(agent, command, is_told):
    fails(agent, command, "Error: cart.py is wrong")
    agent.ran("make lint-fix", "")
    assert any(" failed" in fact for fact in told(agent).facts) == is_told
