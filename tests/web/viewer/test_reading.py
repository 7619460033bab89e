"""Updates and quick hands do not cost the reader their place."""

from branchmem.core.records import Draft
from tests.support.stories import record
from tests.web.viewer.pages import button, expect, hold, line, on_both_stacks, open_row, titles


@on_both_stacks
def test_an_update_keeps_the_scroll_selection_and_position_of_an_open_observation(page, shop):
    shop.store("a long one", "\n".join(f"line {n}" for n in range(200)))
    narrative = open_row(page, "a long one").locator(".narrative")
    narrative.evaluate("e => { e.scrollTop = 300; getSelection().selectAllChildren(e) }")
    top = narrative.bounding_box()["y"]
    shop.store("a newer one")
    expect(titles(page).first).to_have_text("a newer one")
    assert narrative.evaluate("e => e.scrollTop") == 300
    assert page.evaluate("getSelection().toString()").startswith("line 0\nline 1")
    assert abs(narrative.bounding_box()["y"] - top) < 2
    expect(page.locator("summary:focus")).to_contain_text("a long one")


def test_an_observation_opened_from_a_dot_outlasts_an_update(page, shop):
    line(page, "exp").locator(".dot").click()
    expect(page.locator("#list [open] .title")).to_have_text("prices are floats")
    shop.store("a newer one")
    expect(titles(page).first).to_have_text("a newer one")
    expect(page.locator("#list [open] summary:focus")).to_contain_text("prices are floats")


@on_both_stacks
def test_j_goes_on_from_where_a_forgotten_observation_was(page, shop):
    for title in "third", "second", "first":
        shop.store(title)
    expect(titles(page)).to_have_count(5)
    open_row(page, "second")
    button(page, "Forget").click()
    button(page, "Forget it").click()
    expect(page.locator("summary:focus .title")).to_have_text("third")
    page.keyboard.press("j")
    expect(page.locator("summary:focus .title")).to_have_text("login uses PKCE")


def test_enter_straight_after_typing_goes_to_the_first_result(page):
    release = hold(page, "**/api/search?*")
    page.keyboard.press("/")
    page.keyboard.type("cents")
    page.keyboard.press("Enter")
    release()
    expect(page.locator("summary:focus .title")).to_have_text("prices are cents")


def test_a_second_click_where_promote_here_was_promotes_no_further(page, shop, story):
    page.click("#all")
    open_row(page, "prices are floats")
    button(page, "Promote here").scroll_into_view_if_needed()
    box = button(page, "Promote here").bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(*spot)
    expect(page.locator("#summary")).to_contain_text("3 of 3")
    under = page.evaluate("([x, y]) => document.elementFromPoint(x, y).textContent", spot)
    assert under == "Promote here"
    expect(button(page, "Promote here")).to_be_disabled()
    assert "everywhere" not in shop.why(story["prices are floats"]).reason


def test_two_quick_clicks_on_older_do_not_pass_the_last_page(page, server, shop):
    record(shop, [Draft(title="x", branch=f"b{n}", commit_sha="ab" * 20) for n in range(8)])
    expect(page.locator("#range")).to_have_text("1\N{EN DASH}8 of 10")
    release = hold(page, "**/api/graph?*")
    page.dblclick("#older")
    release()
    expect(page.locator("#range")).to_have_text("9\N{EN DASH}10 of 10")
    page.goto(f"{server.url}/?offset=64")
    expect(page.locator("#range")).to_have_text("9\N{EN DASH}10 of 10")
