"""The command `search`."""

import pytest

from tests.support.commands import run, run_json
from tests.support.stories import store

pytestmark = pytest.mark.slow


def test_search_prints_hits_and_says_what_other_branches_hold(sqlite_url, repo):
    run(repo, "store", "Cache design", "--narrative", "Entries expire\x1b[2J after an hour")
    repo.branch("feature")
    repo.commit("feature.py")
    run(repo, "store", "Entries never expire")
    repo.switch("main")

    result = run(repo, "search", "when", "do", "entries", "expire?")
    assert result.stdout.endswith("\tCache design\tEntries expire\ufffd[2J after an hour\n")
    assert "1 matching observation hidden" in result.stderr
    hits = run_json(repo, "search", "never expire", "--all", "--limit", "1")
    assert [(hit["snippet"], hit["visible"]) for hit in hits] == [("Entries never expire", False)]


def test_no_match_is_no_error(sqlite_url, repo):
    result = run(repo, "search", "--", "--force")
    assert (result.stdout, result.stderr) == ("", "No observation matches.\n")


def test_a_query_may_start_with_a_dash_and_a_mistyped_option_is_still_refused(sqlite_url, repo):
    run(repo, "store", "bash needs push --force")
    for query in ("--force", "-bash: push: command not found"):
        assert len(run_json(repo, "search", query, "--limit", "5")) == 1
    assert "--jsno" in run(repo, "search", "push", "--jsno", status=2).stderr


def test_a_mistyped_project_is_named(sqlite_url, repo):
    assert "no project called 'shpo'" in run(repo, "search", "cache", "--project", "shpo").stderr


def test_search_loads_no_model_unless_it_is_switched_on(sqlite_url, repo):
    run(repo, "store", "Cache design")
    result = run(repo, "search", "cache", PYTHONPROFILEIMPORTTIME="1")
    assert "Stemmer" in result.stderr
    assert not any(name in result.stderr for name in ("fastembed", "huggingface", "numpy"))
    assert "BRANCHMEM_SEMANTIC=1" in run(repo, "search", "cache", "--embed", status=1).stderr
    assert "on or off" in run(repo, "search", "cache", status=1, BRANCHMEM_SEMANTIC="maybe").stderr


def test_list_and_context_name_a_mistyped_project_and_no_other(sqlite_url, repo):
    run(repo, "store", "Totals are cents")
    for command in "list", "context":
        assert "no project called 'shpo'" in run(repo, command, "--project", "shpo").stderr
        assert run(repo, command, "--project", "shop").stderr == ""


@pytest.mark.parametrize("command", [["list"], ["search", "cents"], ["context"], ["timeline", "1"]])
def test_a_type_branch_or_session_that_no_observation_has_is_named(sqlite_url, repo, command):
    store(repo, "Totals are cents", type="decision", session="s1")
    store(repo, "VAT is in cents too", type="change")
    mistyped = ["--type", "decison", "--type", "change", "--branch", "nope", "--session", "s2"]
    type_, branch, session = run(repo, *command, *mistyped, "--json").stderr.splitlines()
    assert type_ == "No observation has the type 'decison'; try decision, change."
    assert "stored on 'nope'" in branch and "the session 's2'" in session


def test_known_names_that_match_nothing_together_get_no_hint(url, repo):
    store(repo, "Totals are cents", type="decision")
    store(repo, "VAT comes last", session="s1")
    result = run(repo, "list", "--type", "Decision", "--branch", "main", "--session", "s1")
    assert (result.stdout, result.stderr) == ("", "No observation matches.\n")
    assert "try finding, decision" in run(repo, "list", "--type", "findings").stderr
