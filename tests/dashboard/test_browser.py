"""The dashboard in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.served import serving
from tests.dashboard.support import MARKUP, SECRET, Shop, file, fragile, large, service
from tests.dashboard.test_pages import PAGES
from tests.stacks.conftest import command, until
from trueup.app.pools import tickets
from trueup.app.serving import keys
from trueup.app.settings import Settings, surroundings


@pytest.mark.sweep_only
def test_an_operator_finds_a_failure_reads_its_log_and_retries_it(shop, tab):
    shop.apply("till", {"drawer": fragile("unjammed"), "bell": file("bell", "drawer")})
    page = tab(shop.server)
    page.get_by_role("link", name="till/drawer").click()
    expect(page.locator(".log")).to_contain_text(f"{MARKUP} ***")
    assert page.locator("main img, .log *").count() == 0

    page.get_by_role("button", name="Retry").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("link", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(dialog).to_be_hidden()
    assert shop.status("till").run == 1

    (shop.folder / "unjammed").touch()
    page.get_by_role("button", name="Retry").click()
    dialog.get_by_role("button", name="Retry").click()
    expect(page.locator(".heading")).to_contain_text(re.compile(r"retry 2\s*succeeded"))
    expect(page.locator(".timeline tbody th")).to_have_text(["drawer", "bell"])


@pytest.mark.sweep_only
def test_an_update_keeps_scroll_focus_typing_and_an_open_confirmation(shop, tab):
    chain = {f"f{n}": file(f"f{n}", *[f"f{n - 1}"] * bool(n)) for n in range(8)}
    shop.apply("live", {"jam": fragile("never"), **chain})
    page = tab(shop.server, "stack?stack=live", viewport={"width": 900, "height": 500})
    page.get_by_text("What you can do").click()
    page.keyboard.press("/")
    page.keyboard.type("half a wo")
    page.evaluate("document.querySelector('#graph').scrollLeft = 300")
    place = page.locator("#text").bounding_box()["y"]

    shop.apply("live", {"jam": fragile("never"), **chain, "more": file("more", "f7")})
    expect(page.locator("#graph a.good[data-key=more]")).to_be_attached()
    expect(page.locator("#text")).to_be_focused()
    expect(page.locator("#text")).to_have_value("half a wo")
    expect(page.locator("#advice details")).to_have_attribute("open", "")
    assert page.evaluate("document.querySelector('#graph').scrollLeft") == 300
    assert page.locator("#text").bounding_box()["y"] == pytest.approx(place, abs=2)

    page.get_by_role("button", name="Retry jam").click()
    confirm = page.get_by_role("dialog").get_by_role("button", name="Retry")
    expect(confirm).to_be_visible()
    shop.apply("live", chain)
    expect(page.locator("#troubles")).to_have_count(0)
    expect(confirm).to_be_visible()


@pytest.mark.sweep_only
def test_an_open_page_says_when_the_daemon_is_away_and_closes_with_its_key(tmp_path, tab):
    with serving(tmp_path / "own") as server:
        page = tab(server, key=server.make_key("guest", "viewer"))
        expect(page.get_by_role("heading", level=1)).to_have_text("Nothing is wrong")
        server.kill()
        expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
        server.start()
        expect(page.get_by_role("alert")).to_be_hidden()
        with surroundings(Settings(server.state)) as around:
            keys.revoke(around, "guest")
        expect(page.get_by_label("API key")).to_be_visible()


@pytest.mark.sweep_only
def test_no_page_is_wider_than_a_phone(shop, tab):
    page = tab(shop.server, viewport={"width": 360, "height": 700}, color_scheme="dark")
    for path in PAGES:
        page.goto(f"{shop.server.url}/ui/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


@pytest.mark.sweep_only
def test_a_pool_shows_its_fill_and_queue_and_a_group_its_rollout(tmp_path, tab):
    with serving(tmp_path / "own") as server, surroundings(Settings(server.state)) as around:
        shop = Shop(server)
        page = tab(server, "pool?stack=ci&name=builders&span=15m")
        for _ in range(3):
            tickets.take(around, ["x"])
        expect(page.locator(".fill .taken").last).to_contain_text("1 taken")
        expect(page.locator(".queue .waiting").last).to_contain_text("2 waiting")
        expect(page.locator("#queue")).to_contain_text("is at its max of 1")

        def group(then):
            member = command(then=then, keys={"retries": 0})
            properties = {"size": 3, "max_surge": 1, "member": member}
            return {"web": {"type": "Trueup::Group", "properties": properties}}

        assert shop.apply("site", group(":")).ok
        page.get_by_role("link", name="Rollouts").click()
        expect(page.locator("#groups")).to_contain_text("3 done")
        shop.apply("site", group("exit 1"))
        until(lambda: shop.status("site").state == "failed")
        expect(page.locator("#groups")).to_contain_text(re.compile(r"3 of 3.*2 queued", re.DOTALL))


@pytest.mark.sweep_only
def test_a_service_is_shown_by_node_and_followed_as_it_fails_over(tmp_path, tab):
    with serving(tmp_path / "own") as server:
        shop = Shop(server)
        assert shop.apply("ha", {"app": service()}).ok
        page = tab(server, "services")
        expect(page.locator("#services tbody td")).to_have_text(["up", "up", "down"])
        (shop.folder / "world/up.n1").unlink()
        expect(page.locator("#services tbody td")).to_have_text(["up", "down", "up"])

        (shop.folder / "jammed").touch()
        (shop.folder / "world/up.n2").unlink()
        page.get_by_role("link", name="Overview").click()
        trouble = page.locator("#troubles li", has_text="ha/app")
        expect(trouble).to_contain_text(re.compile("failed.*jammed", re.DOTALL))
        trouble.get_by_role("link").click()
        expect(page.locator("#nodes")).to_contain_text("jammed")
        expect(page.locator("#events")).to_contain_text("jammed")
        expect(page.locator(".log")).to_contain_text("jammed")
        assert SECRET not in page.content()


@pytest.mark.sweep_only
def test_ten_thousand_resources_make_small_pages(tmp_path, tab):
    with serving(tmp_path / "own", "--period", "1h") as server:
        Shop(server).apply("big", large(10_000), timeout=900)
        page = tab(server)
        for path in (
            "",
            "stack?stack=big",
            "run?stack=big&number=1",
            "resource?stack=big&name=many",
        ):
            page.goto(f"{server.url}/ui/{path}")
            assert page.locator("*").count() < 3000, path
            assert "needle" in page.locator("main").inner_text() or "many" in path
        page.goto(f"{server.url}/ui/stack?stack=big")
        assert set(page.locator("#graph .name").all_text_contents()) == {"v4999", "needle", "many"}
        page.get_by_role("link", name="List its members").click()
        page.get_by_role("link", name="Last").click()
        expect(page.locator("#resources footer")).to_contain_text("5,000 of 5,000")
