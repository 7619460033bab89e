"""The viewer in a real Chromium."""

import shutil

import pytest

from branchmem.core.records import Draft
from tests.web.serving import tool_call

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=15_000)

ON_MAIN = ["login uses PKCE", "prices are cents"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, server, story):
    """Logged in. It must meet no error, break no policy and ask no other server."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(f"{server.url}/") or faults.append(r.url))
        page.goto(server.link)
        expect(titles(page)).to_have_text(ON_MAIN)
        yield page
    assert faults == []


def titles(page):
    return page.locator("#list .title")


def line(page, name):
    return page.locator(f'#map [data-line="{name}"]')


def test_the_link_logs_in_and_leaves_no_token_in_the_address(page, browser, server):
    assert "token" not in page.url
    page.goto(server.url)
    expect(titles(page)).to_have_text(ON_MAIN)
    with browser.new_context() as stranger:
        assert stranger.new_page().goto(server.url).status == 401


def test_a_landed_line_is_joined_to_the_trunk_and_an_open_one_is_unlit(page, repo):
    expect(page.locator("#summary")).to_have_text("An agent on main recalls 2 of 3 observations")
    expect(line(page, "oauth")).to_contain_text(f"squashed → {repo.head[:7]}")
    expect(line(page, "oauth").locator(".dot:not(.hidden)")).to_have_count(1)
    expect(line(page, "exp").locator(".dot.hidden")).to_have_count(1)
    expect(line(page, "exp").locator(".landing")).to_have_count(0)
    join = line(page, "oauth").locator(".landing").bounding_box()
    note = line(page, "main").locator(".dot").bounding_box()
    assert join["y"] + join["height"] / 2 == pytest.approx(note["y"] + note["height"] / 2, abs=1)
    assert join["x"] > note["x"]
    expect(page.locator("#list li").first).to_contain_text(f"landed as {repo.head[:7]} (squash)")


def test_picking_a_branch_shows_what_an_agent_there_recalls(page, shop):
    page.select_option("#revision", "exp")
    expect(titles(page)).to_have_text(["prices are floats", "prices are cents"])
    expect(page.locator("#briefing")).to_have_text(shop.at(revision="exp").context())
    expect(line(page, "exp").locator(".pin")).to_be_visible()
    expect(line(page, "oauth").locator(".dot.hidden")).to_have_count(1)
    page.go_back()
    expect(titles(page)).to_have_text(ON_MAIN)


def test_searching_promoting_and_forgetting_need_no_mouse(page, shop):
    page.keyboard.press("/")
    page.keyboard.type("prices")
    expect(page.locator("#remark")).to_have_text("1 result. 1 more on other branches.")
    page.locator("#all").press("Enter")
    expect(titles(page)).to_have_count(2)
    page.locator("#search").fill("floats")
    expect(titles(page)).to_have_text(["prices are floats"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#list dl")).to_contain_text("is not in HEAD's history")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Promote here")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("3 of 3")
    assert len(shop.list()) == 3

    page.get_by_text("Undo promotion").press("Enter")
    expect(page.locator("#summary")).to_contain_text("2 of 3")
    forget = page.get_by_text("Forget", exact=True)
    forget.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator("#confirm")).to_be_hidden()
    assert len(shop.list(all=True)) == 3
    forget.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("2 of 2")
    assert [note.title for note in shop.list(all=True)] == ON_MAIN


def test_new_work_and_merges_appear_without_a_reload_or_a_lost_focus(page, server, repo):
    page.keyboard.press("j")
    page.keyboard.press("j")
    server.post("sessions/observations", tool_call(repo))
    server.post("sessions/stop", tool_call(repo))
    expect(page.locator("#list .fresh")).to_contain_text("app.py")
    expect(page.locator("summary:focus")).to_contain_text("prices are cents")

    repo.git("rm", "-q", "app.py")
    repo.save()
    repo.git("merge", "-q", "exp")
    expect(line(page, "exp")).to_contain_text("merged →")
    expect(page.locator("#summary")).to_contain_text("4 of 4")
    expect(page.locator("#list .badge.stale")).to_have_count(1)


def test_stored_text_is_shown_as_text(page, shop, repo):
    markup = '<img/src="x"/onerror="alert(1)"><script>alert(1)</script>'
    repo.branch(markup)
    repo.commit("odd.py")
    lists = dict.fromkeys(("facts", "concepts", "files_read"), (markup,))
    shop.store(markup, markup, subtitle=markup, type=markup, session=markup, **lists)
    expect(titles(page).first).to_have_text(markup)
    page.locator("#search").fill("onerror")
    expect(titles(page)).to_have_text([markup])
    titles(page).first.click()
    page.get_by_text("Forget", exact=True).click()
    expect(page.locator("#confirm blockquote")).to_have_text(markup)
    expect(page.locator("#summary bdi")).to_have_text(markup)
    expect(page.locator("body script, main img, dialog img")).to_have_count(0)


def test_a_project_without_a_clone_says_that_nothing_is_filtered(page, shop, tmp_path):
    drafts = [
        Draft(title=f"note {n}", branch=f"b{n % 10}", commit_sha="ab" * 20) for n in range(60)
    ]
    shop.at(tmp_path / "not-here", project="remote").checkout.record(drafts)
    page.reload()
    page.select_option("#project", "remote")
    expect(page.locator("#unfiltered")).to_be_visible()
    expect(page.locator("#summary")).to_have_text("60 observations, unfiltered")
    expect(page.locator("#revision")).to_be_disabled()

    expect(titles(page)).to_have_count(50)
    page.click("#more")
    expect(titles(page)).to_have_count(60)
    page.click("#older")
    expect(page.locator("#map [data-line]")).to_have_count(2)


def test_a_dot_leads_to_its_observation_even_if_that_is_hidden(page):
    line(page, "exp").locator(".dot").click()
    expect(page.locator("[open] summary:focus")).to_contain_text("prices are floats")


def test_the_page_follows_the_colour_scheme_and_fits_a_phone(page):
    def brightness():
        colour = page.locator("body").evaluate("e => getComputedStyle(e).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0])

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.locator("html").evaluate("e => e.scrollWidth") <= 375


def test_a_server_that_has_gone_is_reported_until_it_is_back(page):
    page.route("**/api/**", lambda route: route.abort())
    expect(page.locator("#live")).to_have_text("Offline")
    expect(page.locator("#problem")).to_contain_text("branchmem serve")
    page.unroute("**/api/**")
    expect(page.locator("#problem")).to_be_hidden()


def test_a_bookmark_of_a_deleted_branch_says_so_and_shows_the_current_one(page, server):
    page.goto(f"{server.url}/?revision=deleted")
    expect(page.locator("#problem")).to_contain_text("'deleted'")
    expect(titles(page)).to_have_text(ON_MAIN)
