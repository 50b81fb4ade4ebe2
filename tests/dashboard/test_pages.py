"""The dashboard over plain HTTP, as a browser without scripts would use it."""

import html
import re

import pytest

from tests.dashboard.support import MARKUP, SECRET, Visit, field, file, fragile, later, words
from tests.stacks.conftest import command, until
from trueup.app.pools import tickets
from trueup.app.serving import keys, sign_ins
from trueup.app.settings import Settings, surroundings

PAGES = (
    "",
    "?kind=failed",
    "stacks",
    "rollouts",
    "services",
    "pools?span=7d",
    "pool?stack=ci&name=builders",
    "stack?stack=shop",
    "stack?stack=ci&group=builders",
    "resource?stack=shop&name=db",
    "resource?stack=ci&name=builders",
    "run?stack=shop&number=1",
)


@pytest.fixture
def store(shop):
    with surroundings(Settings(shop.server.state)) as around:
        yield around


@pytest.mark.parametrize("path", PAGES)
def test_every_page_needs_a_sign_in_and_shows_no_secret_or_markup(shop, operator, path):
    refused = Visit(shop.server).request("GET", path)
    assert refused.status_code == 303 and refused.headers["Location"].startswith("/ui/sign-in")
    reply = operator.request("GET", path)
    assert reply.status_code == 200, reply.text
    assert SECRET not in reply.text and "<img src=x" not in reply.text and "\x1b" not in reply.text
    assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert not re.search(r'(href|src|action)="(?![/#])|"//| style=', reply.text)


def test_the_first_page_says_what_is_wrong_for_how_long_and_why(operator):
    seen = words(operator.get(""))
    assert re.search(r"shop/db failed · holds up 2 resources migrate failed: .*? for \d", seen)
    assert f"{MARKUP} ***" in seen
    assert "shop/db" not in words(operator.get("", kind="paused"))


def test_a_stack_is_filtered_by_text_and_phase(operator):
    def listed(**query):
        table = operator.get("stack", stack="shop", **query).partition('id="resources"')[2]
        return re.findall(r'<tr data-key="(\w+) False"', table)

    assert listed() == ["db", "api", "dns", "net"]
    assert listed(state="pending") == ["api", "dns"]
    assert listed(text="MIGRATE failed") == ["db"]
    assert listed(text="nothing", page=10**30) == []


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("stack?stack=shpo", 404, "did you mean 'shop'"),
        ("resource?stack=shop&name=<i>", 404, "no resource '<i>'"),
        ("run?stack=shop&number=" + "9" * 30, 404, "has no run"),
        ("run?stack=shop&number=x", 400, "Missing or wrong: number"),
        ("pool?stack=shop&name=db", 404, "no pool 'db'"),
        ("stack", 400, "Missing or wrong: stack"),
        ("static/signing.py", 404, "no such file"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(operator, path, status, said):
    assert said in words(operator.get(path, status))


def test_any_name_makes_a_working_link(shop, operator):
    assert shop.apply("..", {"a": file("odd")}).ok and shop.apply('a&b <"é">#?', {}).ok
    links = re.findall(r'href="/ui/(stack\?[^"]+)"', operator.get("stacks"))
    titles = {re.search("<h1>(.*?)</h1>", operator.get(html.unescape(each)))[1] for each in links}
    assert {"..", 'a&b <"é">#?'} <= set(map(html.unescape, titles))


def test_only_a_viewers_or_operators_key_signs_in(shop):
    visit = Visit(shop.server)
    for key in ("wrong", "", shop.server.make_key("builder", "borrower")):
        refused = visit.sign_in(key)
        assert refused.status_code == 403 and "That key" in refused.text
    before = visit.session.cookies.values()
    reply = visit.sign_in(shop.server.key, next="//127.0.0.1/ui/")
    assert reply.headers["Location"] == "/ui/"
    assert "HttpOnly" in reply.headers["Set-Cookie"] and "SameSite" in reply.headers["Set-Cookie"]
    assert visit.session.cookies.values() not in (before, [shop.server.key])


def test_a_sign_in_ends_with_its_key_its_time_or_a_sign_out(shop, store, operator):
    visit = Visit(shop.server, shop.server.make_key("leaver", "viewer"))
    visit.get("")
    keys.revoke(store, "leaver")
    visit.get("", 303)

    [token] = operator.session.cookies.values()
    assert sign_ins.identify(later(store, sign_ins.LASTS), token) is None
    assert sign_ins.identify(store, token).name == "admin"
    assert operator.post("sign-out").status_code == 303
    assert sign_ins.identify(store, token) is None


def test_an_action_needs_an_operator_and_the_pages_own_token(shop, operator):
    form = {"verb": "forget", "stack": "shop", "name": "net"}
    form["agreed"] = field(operator.post("act", **form).text, "agreed")
    viewer = Visit(shop.server, shop.server.make_key("watcher", "viewer"))
    assert "Forget" not in viewer.get("resource", stack="shop", name="net")
    refused = [
        viewer.post("act", **form),
        operator.post("act", csrf="", **form),
        operator.post("act", csrf=field(viewer.get(""), "csrf"), **form),
        operator.post("act", headers={"Sec-Fetch-Site": "same-site"}, **form),
        Visit(shop.server).request("POST", "sign-in", data={"key": shop.server.key}),
    ]
    assert [each.status_code for each in refused] == [403] * 5
    assert shop.status("shop").phases["ready"] == 1


def test_replace_and_forget_do_what_was_confirmed_and_once(shop, operator):
    assert shop.apply("one", {"vm": command(), "safe": command(keys={"protect": True})}).ok
    first, form = shop.objects("vm"), {"stack": "one", "name": "vm"}
    asked = operator.post("act", verb="replace", **form).text
    forgetting = field(operator.post("act", verb="forget", **form).text, "agreed")
    assert "replace vm" in words(asked) and shop.status("one").run == 1

    done = operator.post("act", verb="replace", agreed=field(asked, "agreed"), **form)
    assert done.headers["Location"] == "/ui/run?stack=one&number=2"
    until(lambda: shop.status("one").state == "succeeded")
    second = shop.objects("vm")
    assert len(second) == 1 and second != first
    assert "Asked by admin" in words(operator.get("run", stack="one", number=2))
    for verb, agreed in (("replace", field(asked, "agreed")), ("forget", forgetting)):
        stale = operator.post("act", verb=verb, agreed=agreed, **form).text
        assert "Things have changed" in stale and shop.status("one").run == 2

    done = operator.post("act", verb="forget", agreed=field(stale, "agreed"), **form)
    assert "may be left behind" in done.text and second[0] in shop.objects("vm")
    assert "forgotten; nothing was deleted asked by admin" in words(
        operator.get("resource", **form)
    )
    guarded = operator.post("act", verb="replace", stack="one", name="safe")
    assert guarded.status_code == 409 and "--allow-data-loss" in guarded.text


def test_a_long_log_is_cut_to_its_end(shop, operator):
    noisy = fragile("absent", then="seq 1 50000 >&2; printf '10%%\\r100%%\\n' >&2")
    shop.apply("noisy", {"loud": noisy})
    page = operator.get("resource", stack="noisy", name="loud")
    assert "\n50000\n100%\n" in page and "\n1000\n" not in page and "Only its end" in page


@pytest.mark.sweep_only
def test_a_pools_machine_is_replaced_only_as_it_was_shown(shop, operator, store):
    pool = {"tags": ["own"], "max": 1, "max_prealloc": 1, "member": command()}
    shop.apply("farm", {"hands": {"type": "Trueup::Pool", "properties": pool}})
    until(lambda: shop.status("farm").pools[0].machines == {"free": 1})
    [first], form = shop.objects("hands"), {"verb": "replace", "stack": "farm", "name": "hands.0"}
    while_free = field(operator.post("act", **form).text, "agreed")
    ticket = tickets.take(store, ["own"])
    asked = operator.post("act", agreed=while_free, **form).text
    assert "Things have changed" in asked and f"ticket {ticket.id} fails" in asked
    assert "is to be deleted" in operator.post("act", agreed=field(asked, "agreed"), **form).text
    until(lambda: first not in shop.objects("hands"))
    assert tickets.close(store, ticket.id).cause == "an operator had its machine deleted"
