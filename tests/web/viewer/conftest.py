"""A real browser, logged in to the viewer. Chromium and SQLite, unless a test asks for both."""

import os
import shutil

import pytest

from branchmem import Memory
from tests.web.viewer.pages import ON_MAIN, expect, playwright, titles

PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}


@pytest.fixture(scope="package")
def launch(tmp_path_factory):
    """Gives the browser of that name, which is started once."""
    started = {}

    def browser(name):
        program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
        if program is None:
            pytest.skip(f"{name} is not on PATH")
        if name not in started:
            started[name] = getattr(driver, name).launch(
                executable_path=program,
                channel="moz-firefox" if name == "firefox" else None,
                env={**os.environ, "HOME": str(tmp_path_factory.mktemp(name))},
            )
        return started[name]

    with playwright.sync_playwright() as driver:
        yield browser


@pytest.fixture
def stack():
    return "chromium", "sqlite"


@pytest.fixture
def browser(launch, stack):
    return launch(stack[0])


@pytest.fixture
def shop(request, stack, repo):
    request.getfixturevalue(f"{stack[1]}_url")
    with Memory.open(cwd=repo.path) as opened:
        yield opened


@pytest.fixture
def tab(browser):
    """An empty tab. It must meet no error, break no policy and ask nothing beyond loopback."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
    assert faults == []


@pytest.fixture
def page(server, story, tab):
    tab.goto(server.link)
    expect(titles(tab)).to_have_text(ON_MAIN)
    return tab
