"""Fixtures that open reports in Chromium."""

import shutil
from contextlib import contextmanager

import pytest

DESKTOP_WIDTH, PHONE_WIDTH = 1280, 360


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable_path is None:
        pytest.skip("Chromium is not installed (on Debian: apt-get install chromium)")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def open_page(browser):
    """A context manager for a page. On exit it asserts no overflow, console output or request."""

    @contextmanager
    def open_checked_page(path, width=DESKTOP_WIDTH):
        errors, requests = [], []
        with browser.new_page(viewport={"width": width, "height": 800}, offline=True) as page:
            page.on("pageerror", errors.append)
            page.on("console", lambda message: errors.append(message.text))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            yield page
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]

    return open_checked_page
