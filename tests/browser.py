"""A real browser for tests of pages: `from tests.browser import browser, open_page  # noqa: F401`."""

import shutil

import pytest

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def open_page(browser):
    """Opens a file as a Playwright page. The test fails if that logs an error, opens a dialog or asks for any URL."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    problems = []

    def check_request(request):
        if not request.url.startswith(("data:", "blob:")) and not request.is_navigation_request():
            problems.append(f"requested {request.url}")

    def open_file(path):
        page = context.new_page()
        page.on("request", check_request)
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        page.on("dialog", lambda dialog: (problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.goto(path.resolve().as_uri())
        return page

    yield open_file
    context.close()
    assert not problems
