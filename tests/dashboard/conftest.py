import os
import shutil
from contextlib import ExitStack

import pytest

from tests.api.served import serving
from tests.daemon.conftest import around, daemon  # noqa: F401
from tests.dashboard.receiver import hook  # noqa: F401
from tests.dashboard.support import Shop, Visit
from tests.stacks.conftest import site  # noqa: F401
from tests.support.cli import PATIENCE

_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
)


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """One daemon for all. A test that changes a stack makes its own."""
    with serving(tmp_path_factory.mktemp("shop"), "--period", "1h") as server:
        yield Shop(server)


@pytest.fixture
def operator(shop):
    return Visit(shop.server, shop.server.key)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if (path := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def tab(browser):
    """Signs in at a page. No tab may meet a script error, break the policy or call elsewhere."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE * 1000)
    faults = []

    def open_tab(server, path="", key=None, **options):
        context = contexts.enter_context(browser.new_context(**options))
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        page.goto(f"{server.url}/ui/{path}")
        page.get_by_label("API key").fill(key or server.key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return page

    with ExitStack() as contexts:
        yield open_tab
    assert faults == []
