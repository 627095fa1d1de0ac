"""Fixtures for the tests of pages, the features' among them. A `conftest.py` imports them."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.viewing import serving

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
PATIENCE_MS = 90_000


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every test that needs a real browser is left to CI."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.ci)


@pytest.fixture
def own_viewer(tmp_path):
    with serving(tmp_path / "runs") as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    """Not kept for the session: Playwright's event loop would still be running in the tests that come after."""
    path = os.environ.get("TICKGRAPH_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("TICKGRAPH_REQUIRE_BROWSER") else pytest.skip
        stop("no Chromium on PATH: install one, or set TICKGRAPH_CHROMIUM to its executable")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"])


@pytest.fixture
def page(browser):
    """Fails its test for anything in the console, and for any request beyond loopback, which it also stops."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.problems = problems = []

        def refuse(route):
            problems.append(f"outside request: {route.request.url}")
            route.abort()

        context.route(lambda url: not url.startswith(("http://127.0.0.1:", "file:")), refuse)
        page.on("console", lambda line: line.type in ("error", "warning") and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        yield page
        assert problems == []
