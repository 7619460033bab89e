"""The viewer at rest: what it shows, and what can be done in it."""

import pytest

from branchmem.core.records import Draft
from tests.support.stories import record
from tests.web.viewer.pages import ON_MAIN, button, expect, line, on_both_stacks, open_row, titles


@on_both_stacks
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


def test_captions_tell_a_rename_a_landing_elsewhere_and_a_branch_that_went_on(page, shop, repo):
    repo.git("branch", "-m", "exp", "floats")
    repo.switch("oauth")
    repo.commit("oauth.py", 2)
    shop.store("tokens rotate")
    repo.branch("develop", "main")
    repo.branch("feature")
    repo.commit("feature.py")
    shop.store("on the feature")
    repo.switch("develop")
    repo.git("merge", "-q", "--no-ff", "feature")
    repo.switch("main")
    repo.git("branch", "-D", "feature")
    expect(line(page, "feature")).to_contain_text("merged → develop")
    expect(line(page, "floats")).to_contain_text("not merged, was exp")
    expect(line(page, "oauth")).to_contain_text(f"squashed → {repo.head[:7]}, went on")


def test_a_squashed_branch_whose_last_edit_was_discarded_is_drawn_as_landed(page, shop, repo):
    repo.switch("oauth")
    repo.edit("app.py", 3)
    shop.store("one more idea", files_modified=["app.py"])
    repo.git("restore", "app.py")
    repo.switch("main")
    repo.git("branch", "-D", "oauth")
    expect(line(page, "oauth").locator(".dot.hidden")).to_have_count(1)
    expect(line(page, "oauth").locator(".label .note")).to_have_text(f"squashed → {repo.head[:7]}")


def test_picking_a_branch_shows_what_an_agent_there_recalls(page, shop):
    page.select_option("#revision", "exp")
    expect(titles(page)).to_have_text(["prices are floats", "prices are cents"])
    expect(page.locator("#briefing")).to_have_text(shop.at(revision="exp").context())
    expect(line(page, "exp").locator(".pin")).to_be_visible()
    expect(line(page, "oauth").locator(".dot.hidden")).to_have_count(1)
    page.go_back()
    expect(titles(page)).to_have_text(ON_MAIN)


@on_both_stacks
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
    record(shop.at(tmp_path / "not-here", project="remote"), drafts)
    page.select_option("#project", "remote")
    expect(page.locator("#unfiltered")).to_be_visible()
    expect(page.locator("#summary")).to_have_text("60 observations, unfiltered")
    expect(page.locator("#revision")).to_be_hidden()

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


@on_both_stacks
def test_an_edit_that_makes_a_rule_moves_it_to_the_rules_of_every_branch(page, shop):
    page.click("#all")
    open_row(page, "prices are floats")
    button(page, "Edit").click()
    page.fill("#edit [name=title]", "Never use floats for prices")
    page.fill("#edit [name=type]", "rule")
    button(page, "Save").click()
    expect(page.locator("#rules")).to_have_text("Rules 1")
    page.click("#rules")
    expect(titles(page)).to_have_text(["Never use floats for prices"])
    expect(page.locator("#list .author")).to_have_text("Dev")
    expect(page.locator("#briefing")).to_contain_text("Never use floats for prices")


def test_an_edit_that_was_thrown_away_has_a_tab_of_its_own(page, shop, repo):
    expect(page.locator("#dropped")).to_be_hidden()
    repo.edit("app.py", 3)
    shop.store("prices are cached", files_modified=["app.py"])
    expect(titles(page)).to_have_count(3)
    repo.git("restore", "app.py")
    expect(titles(page)).to_have_text(ON_MAIN)
    page.click("#dropped")
    expect(titles(page)).to_have_text(["prices are cached"])
    expect(page.locator("#list .hidden-mark")).to_have_text("dropped")


def test_a_stale_observation_says_what_is_gone(page, shop, repo):
    repo.commit("cart.py", 1, "def order_total(): ...")
    note = shop.store("`order_total` takes off discounts", files_read=["cart.py"])
    repo.commit("cart.py", 1, "pass")
    expect(page.locator("#list .about").first).to_contain_text(shop.show(note.id)[0].stale)
    expect(page.locator("#list .badge.stale")).to_have_count(1)


@on_both_stacks
def test_a_hash_and_an_id_open_that_observation_even_if_it_is_hidden(page, server, story):
    page.fill("#search", f"#{story['prices are floats']}")
    expect(page.locator("#list [open] .title")).to_have_text("prices are floats")
    expect(page.locator("#remark")).to_have_text("1 result.")
    page.goto(f"{server.url}/#{story['prices are cents']}")
    expect(page.locator("#list [open] .title")).to_have_text("prices are cents")


def test_a_deleted_branch_among_sixty_is_found_by_name(page, shop):
    drafts = [Draft(title=f"on {n}", branch=f"fix/no-{n}", commit_sha="ab" * 20) for n in range(60)]
    record(shop, drafts)
    page.fill("#find", "NO-13")
    expect(page.locator("#range")).to_have_text("1\N{EN DASH}1 of 1")
    line(page, "fix/no-13").locator(".label").click()
    expect(titles(page)).to_have_text(["on 13"])
    page.fill("#find", "nothing like it")
    expect(page.locator("#range")).to_have_text("No such branch")


def test_choosing_another_project_clears_what_was_typed(page, shop, tmp_path):
    drafts = [Draft(title=f"on {n}", branch=f"b{n}", commit_sha="ab" * 20) for n in range(10)]
    record(shop, drafts)
    record(shop.at(tmp_path / "not-here", project="remote"), drafts)
    page.fill("#find", "nothing like it")
    expect(page.locator("#range")).to_have_text("No such branch")
    page.select_option("#project", "remote")
    expect(page.locator("#find")).to_have_value("")
    expect(page.locator("#map [data-line]")).to_have_count(8)


@pytest.mark.parametrize("width, height", [(1280, 600), (375, 600)])
def test_search_results_are_in_sight_under_a_tall_graph(page, shop, width, height):
    record(shop, [Draft(title="x", branch=f"b{n}", commit_sha="ab" * 20) for n in range(8)])
    page.set_viewport_size({"width": width, "height": height})
    expect(line(page, "b7")).to_be_attached()
    page.fill("#search", "PKCE")
    expect(titles(page)).to_have_text(["login uses PKCE"])
    expect(titles(page)).to_be_in_viewport(ratio=1)


def test_right_to_left_text_and_long_words_are_laid_out_in_their_boxes(page, shop):
    title = "מחיר " + "א" * 300
    shop.store(title, "המחירים נשמרים באגורות, לא בשקלים.")
    page.fill("#search", "באגורות")
    expect(page.locator(".snippet")).to_have_css("direction", "rtl")
    open_row(page, title)
    button(page, "Forget").click()
    quote = page.locator("#confirm blockquote")
    expect(quote).to_have_css("direction", "rtl")
    assert quote.evaluate("e => e.scrollWidth <= e.clientWidth")
