"""An open page follows the repository and the store, wherever they go."""

import os
import signal

import pytest

from branchmem import Memory
from tests.support.repos import Repo
from tests.web.serving import Server, serving, tool_call
from tests.web.viewer.pages import ON_MAIN, expect, line, on_both_stacks, titles


@on_both_stacks
def test_new_work_and_merges_appear_without_a_reload_or_a_lost_focus(page, server, repo):
    page.keyboard.press("j")
    page.keyboard.press("j")
    server.post("sessions/observations", tool_call(repo))
    server.post("sessions/stop", tool_call(repo, last_assistant_message="Totals are cached."))
    expect(titles(page).first).to_have_text("Totals are cached.")
    expect(page.locator("summary:focus")).to_contain_text("prices are cents")

    repo.git("merge", "-q", "exp")
    expect(line(page, "exp")).to_contain_text("merged →")
    expect(page.locator("#summary")).to_contain_text("4 of 4")


@on_both_stacks
@pytest.mark.parametrize("how", ["merged", "squashed"])
def test_a_chosen_branch_that_lands_and_is_deleted_leads_back_to_main(page, repo, how):
    page.select_option("#revision", "exp")
    expect(page.locator("#summary")).to_contain_text("An agent on exp")
    repo.git("merge", "-q", "exp") if how == "merged" else repo.squash("exp")
    repo.git("branch", "-D", "exp")
    expect(page.locator("#summary")).to_have_text("An agent on main recalls 3 of 3 observations")
    expect(line(page, "exp")).to_contain_text(f"{how} → {repo.head[:7]}")
    expect(page.locator("#message")).to_contain_text("“exp” is gone")
    expect(page.locator("#live")).to_have_text("Live")
    assert "revision" not in page.url


def test_a_bookmark_of_a_deleted_branch_says_so_and_shows_the_current_one(page, server):
    page.goto(f"{server.url}/?revision=deleted")
    expect(page.locator("#message")).to_contain_text("“deleted” is gone")
    expect(titles(page)).to_have_text(ON_MAIN)


def test_a_renamed_project_is_followed_though_the_server_is_in_another(page, shop, tmp_path):
    shop.at(Repo.started(tmp_path / "blog").path).store("posts are Markdown")
    page.select_option("#project", "blog")
    expect(titles(page)).to_have_text(["posts are Markdown"])
    shop.rename_project("blog", "news")
    expect(page.locator("#project")).to_have_value("news")
    expect(page.locator("#message")).to_contain_text("This is news")
    expect(titles(page)).to_have_text(["posts are Markdown"])


def test_a_moved_clone_is_missed_and_then_found(page, shop, repo):
    moved = repo.path.rename(repo.path.with_name("moved"))
    expect(page.locator("#message")).to_contain_text("is gone")
    expect(page.locator("#live")).to_have_text("Live")
    expect(page.locator("#unfiltered")).to_be_visible()
    shop.at(moved).list()
    expect(page.locator("#folder")).to_have_text(str(moved.resolve()))
    expect(titles(page)).to_have_text(ON_MAIN)


@on_both_stacks
def test_a_server_outside_any_repository_shows_the_first_observation(shop, tab, tmp_path):
    (tmp_path / "plain").mkdir()
    with Memory.open(cwd=tmp_path / "plain") as outside, serving(outside) as server:
        tab.goto(server.link)
        expect(tab.locator("#remark")).to_contain_text("Nothing is stored yet")
        shop.store("prices are cents")
        expect(titles(tab)).to_have_text(["prices are cents"])
        expect(tab.locator("#project")).to_have_value("shop")


def test_a_server_outside_any_repository_opens_on_no_empty_project(shop, tab, tmp_path):
    (tmp_path / "plain").mkdir()
    shop.store("prices are cents")
    blog = shop.at(Repo.started(tmp_path / "blog").path)
    blog.forget(blog.store("posts are Markdown").id)
    with Memory.open(cwd=tmp_path / "plain") as outside, serving(outside) as server:
        tab.goto(server.link)
        expect(titles(tab)).to_have_text(["prices are cents"])


def test_an_address_keeps_its_project_when_the_server_starts_elsewhere(
    page, server, shop, tmp_path
):
    blog = shop.at(Repo.started(tmp_path / "blog").path)
    blog.store("posts are Markdown")
    query = page.url.partition("?")[2]
    with serving(blog) as elsewhere:
        page.goto(f"{elsewhere.link}&{query}")
        expect(titles(page)).to_have_text(ON_MAIN)


def test_of_two_clones_the_servers_own_is_read_and_both_are_named(page, shop, repo):
    other = repo.clone("another", "--branch", "exp")
    shop.at(other.path).store("from the other clone")
    expect(page.locator("#clone option")).to_have_count(2)
    expect(page.locator("#folder")).to_have_text(str(repo.path.resolve()))
    page.select_option("#clone", str(other.path.resolve()))
    expect(page.locator("#summary")).to_contain_text("An agent on exp")


def test_the_briefing_follows_uncommitted_edits(page, shop, repo):
    repo.edit("app.py", 3)
    shop.store("prices are cached", files_modified=["app.py"])
    expect(page.locator("#briefing")).to_contain_text("prices are cached")
    before = shop.context()
    repo.git("restore", "app.py")
    assert shop.context() != before
    expect(page.locator("#briefing")).to_have_text(shop.context())


def test_an_edit_from_the_command_line_reaches_the_page(page, shop, story):
    shop.edit(story["prices are cents"], title="prices are whole cents")
    expect(titles(page).last).to_have_text("prices are whole cents")


def test_a_paused_server_is_not_called_live_and_is_caught_up_with(shop, story, repo, tab):
    with Server(repo.path) as server:
        tab.goto(server.link)
        expect(tab.locator("#live")).to_have_text("Live")
        os.kill(server.process.pid, signal.SIGSTOP)
        expect(tab.locator("#live")).to_have_text("Waiting for the server")
        shop.store("stored meanwhile")
        os.kill(server.process.pid, signal.SIGCONT)
        expect(titles(tab).first).to_have_text("stored meanwhile")
        expect(tab.locator("#live")).to_have_text("Live")
