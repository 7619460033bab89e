"""What fails is said where the person is looking, and no wrong data stands in for it."""

from branchmem.core.records import Draft
from tests.support.repos import Repo
from tests.support.stories import record
from tests.web.viewer.pages import ON_MAIN, button, expect, hold, on_both_stacks, open_row, titles


def test_the_link_logs_in_and_leaves_no_token_in_the_address(page, server):
    assert "token" not in page.url
    page.goto(server.url)
    expect(titles(page)).to_have_text(ON_MAIN)


def test_a_browser_without_the_token_is_told_how_to_log_in(tab, server):
    assert tab.goto(server.url).status == 401
    expect(tab.get_by_role("heading")).to_have_text("Log in to branchmem")


@on_both_stacks
def test_an_old_link_leaves_the_good_token_in_place(page, server, shop):
    second = page.context.new_page()
    second.goto(f"{server.url}/?token=replaced-long-ago")
    expect(titles(second)).to_have_text(ON_MAIN)
    page.bring_to_front()
    shop.store("stored later")
    expect(titles(page).first).to_have_text("stored later")


def test_a_tab_whose_token_was_replaced_shows_nothing_until_a_new_login(page, server):
    open_row(page, "prices are cents")
    page.evaluate("localStorage.setItem('branchmem-token', 'replaced')")
    expect(page.locator("#live")).to_have_text("Logged out")
    expect(page.locator("#problem")).to_contain_text("Open the link")
    assert "prices are cents" not in page.content()
    page.context.new_page().goto(server.link)
    expect(titles(page)).to_have_text(ON_MAIN)


def test_a_server_that_has_gone_is_reported_until_it_is_back(page):
    page.route("**/api/**", lambda route: route.abort())
    expect(page.locator("#live")).to_have_text("Offline")
    expect(page.locator("#problem")).to_contain_text("branchmem serve")
    page.unroute("**/api/**")
    expect(page.locator("#problem")).to_be_hidden()


@on_both_stacks
def test_a_promotion_that_fails_far_down_the_page_says_so_in_sight(page, shop):
    record(shop, [Draft(title=f"note {n}") for n in range(40)])
    expect(titles(page)).to_have_count(42)
    open_row(page, "prices are cents")
    page.route("**/api/promote", lambda route: route.abort())
    button(page, "Promote everywhere").click()
    expect(page.locator("#message")).to_contain_text("does not answer")
    expect(page.locator("#message")).to_be_in_viewport(ratio=1)


def test_forgetting_shows_its_failure_and_then_its_progress_in_the_dialog(page):
    open_row(page, "prices are cents")
    button(page, "Forget").click()
    page.route("**/api/forget", lambda route: route.abort())
    button(page, "Forget it").click()
    expect(page.locator("#confirm output")).to_contain_text("does not answer")
    page.unroute("**/api/forget")
    release = hold(page, "**/api/forget")
    button(page, "Forget it").click()
    expect(page.locator("#confirm output")).to_have_text("Forgetting…")
    release()
    expect(titles(page)).to_have_text(["login uses PKCE"])
    expect(page.locator("#confirm")).to_be_hidden()


def test_a_project_that_cannot_be_read_leaves_the_page_on_the_one_before(page, shop, tmp_path):
    blog = Repo.started(tmp_path / "blog")
    shop.at(blog.path).store("posts are Markdown")
    (blog.path / ".git" / "config").write_text("[broken")
    page.select_option("#project", "blog")
    expect(page.locator("#message")).to_contain_text("config")
    expect(page.locator("#project")).to_have_value("shop")
    expect(titles(page)).to_have_text(ON_MAIN)
    assert "project=shop" in page.url
