"""The parts of the viewer's page, as its tests name them."""

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

ON_MAIN = ["login uses PKCE", "prices are cents"]

on_both_stacks = pytest.mark.parametrize(
    "stack", [("chromium", "sqlite"), ("firefox", "postgres")], ids="-".join
)


def titles(page):
    return page.locator("#list .title")


def line(page, name):
    return page.locator(f'#map [data-line="{name}"]')


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_row(page, title):
    titles(page).get_by_text(title, exact=True).click()
    return page.locator("#list > li", has=page.get_by_text(title, exact=True))


def hold(page, pattern):
    """Keeps requests from the server. Returns a function that lets them, and later ones, pass."""
    held, released = [], []
    page.route(pattern, lambda route: route.continue_() if released else held.append(route))

    def release():
        released.append(True)
        for route in held:
            route.continue_()

    return release
