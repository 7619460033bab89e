import json
import shutil

import pytest

from branchmem.core.records import to_json
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

ON_MAIN = {"prices are cents", "login uses PKCE"}
ON_EXP = {"prices are cents", "prices are floats"}


def test_each_read_gives_what_memory_gives(server, shop, story):
    note = story["login uses PKCE"]
    for route, parameters, expected in [
        ("observations", {}, shop.list()),
        ("observations", {"all": True, "limit": 1}, shop.list(1, all=True)),
        ("observations", {"branch": ["oauth", "exp"]}, shop.list(branch="oauth")),
        ("observations", {"ancestry_only": True}, shop.list(ancestry_only=True)),
        (f"observations/{note}", {}, shop.show(note)[0]),
        (f"observations/{note}/why", {}, shop.why(note)),
        (f"observations/{note}/timeline", {}, shop.timeline(note)),
        ("search", {"query": "prices"}, shop.search("prices")),
        ("hidden", {"query": "prices"}, {"hidden": 1, "where": "on other branches"}),
        ("context", {}, {"briefing": shop.context()}),
        ("branches", {}, shop.branches()),
        ("projects", {}, shop.projects()),
        ("status", {}, shop.status()),
        ("version", {}, {"version": shop.version()}),
    ]:
        assert expected, route
        assert server.get(route, **parameters) == json.loads(json.dumps(expected, default=to_json))


def test_a_revision_or_a_folder_reads_as_an_agent_there(server, repo, story):
    assert server.titles() == ON_MAIN
    assert server.titles(revision="exp") == ON_EXP
    assert server.titles(cwd=repo.worktree("elsewhere", "--detach").path) == ON_MAIN
    assert server.titles("search", query="prices", revision="exp") == ON_EXP
    assert "floats" in server.get("context", revision="exp")["briefing"]
    repo.switch("exp")
    assert server.titles() == ON_EXP


def test_another_project_is_filtered_by_its_own_clone_while_it_has_one(server, shop, tmp_path):
    api = Repo.started(tmp_path / "api")
    api.branch("wip")
    api.commit("wip.py")
    shop.at(api.path).store("unfinished")
    api.switch("main")
    assert server.titles(project="api") == set()
    assert server.titles(project="api", revision="wip") == {"unfinished"}

    api.path.rename(tmp_path / "moved")
    shutil.copytree(tmp_path / "shop", api.path)
    assert server.get("graph", project="api")["clone"] is None
    assert server.titles(project="api") == {"unfinished"}
    assert server.titles(project="api", ancestry_only=True) == {"unfinished"}
    assert server.titles("search", project="api", query="unfinished") == {"unfinished"}
    assert "unfinished" in server.get("context", project="api")["briefing"]
    assert "no clone" in server.get("observations", 422, project="api", revision="wip")["detail"]


def test_what_cannot_be_answered_names_its_cause(server, story):
    for route, parameters, status, cause in [
        ("observations/999", {}, 404, "999"),
        ("observations/x", {}, 422, "id"),
        ("observations", {"project": "nope"}, 404, "nope"),
        ("observations", {"revision": "nope"}, 422, "nope"),
        ("observations", {"cwd": "relative"}, 422, "cwd"),
        ("observations", {"limit": -1}, 422, "limit"),
        ("observations", {"brnach": "main"}, 422, "brnach"),
        ("observations", {"since": "lately"}, 422, "lately"),
        ("search", {}, 422, "query"),
        ("feed", {"after": "nope"}, 422, "after"),
    ]:
        assert cause in server.get(route, status, **parameters)["detail"]


def test_a_repository_that_git_cannot_read_shows_nothing(server, repo, story):
    (repo.path / ".git/config").write_text("[broken")
    assert "git" in server.get("observations", 503)["detail"]


def test_a_promotion_starts_at_the_revision_asked_for_and_can_be_undone(server, story):
    choice = {"ids": [story["login uses PKCE"]], "revision": "exp"}
    assert server.post("promote", choice) == {"ids": choice["ids"]}
    assert server.titles(revision="exp") == ON_EXP | ON_MAIN
    server.post("undo-promotion", choice)
    assert server.titles(revision="exp") == ON_EXP


def test_forgetting_takes_only_the_ids_given(server, story):
    server.post("forget", {"ids": []}, 422)
    server.post("forget", {"ids": [story["prices are cents"], 999]}, 404)
    server.post("forget", {"ids": [story["prices are floats"]]})
    assert server.titles(all=True) == ON_MAIN
