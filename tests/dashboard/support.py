"""Stacks worth looking at, and a visitor with no browser."""

import html
import re
import time

import requests
import yaml
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

import trueup
from tests.stacks.conftest import command
from tests.support.cli import PATIENCE
from trueup.app.monitoring.board import Board
from trueup.app.monitoring.metrics import Figures
from trueup.model.copying import replace

SECRET = "hunter2-s3cret"
HIDDEN = {"password": {"type": "string", "hidden": True, "default": SECRET}}
MARKUP = "<img src=x onerror=alert(1)></pre><b>bold</b>"


def file(name, *needs):
    properties = {"path": f"world/{name}", "content": "x"}
    return {"type": "Trueup::File", "properties": properties, "depends_on": list(needs)}


def fragile(flag="mended", **options):
    """Its step prints markup, colours and the secret, and fails until the flag's file is there."""
    run = f"printf '\\033[31m%s\\033[0m %s\\n' '{MARKUP}' $PASSWORD >&2; test -e {flag}"
    env = {"PASSWORD": {"get_param": "password"}}
    return command(steps=[{"name": "migrate", "run": run}], env=env, **options)


def service():
    """It runs on n1 or n2, and neither starts nor stops while the file `jammed` is there."""
    up, free = "world/up.$TRUEUP_NODE", f"test ! -e jammed || {{ echo jammed {SECRET}; exit 1; }}"
    scripts = {"start": f"{free}; touch {up}", "stop": f"{free}; rm -f {up}"}
    part = {"name": "web", "status": f"test -e {up} || exit 3", **scripts}
    properties = {"nodes": [{"name": "n1"}, {"name": "n2"}], "resources": [part], "settle": 0}
    return {"type": "Trueup::Service", "properties": properties | {"every": "1s"}}


def large(count):
    """Half in a tree, half in a group, and one that fails."""
    value, half = {"type": "OS::Heat::Value", "properties": {"value": "x"}}, count // 2
    resources = {f"v{n}": value | {"depends_on": [f"v{n // 2}"] * bool(n)} for n in range(half)}
    resources["many"] = {"type": "Trueup::Group", "properties": {"size": half, "member": value}}
    resources["needle"] = fragile(keys={"depends_on": [f"v{half - 1}"]})
    return resources


def later(around, seconds):
    return replace(around, clock=lambda: time.time() + seconds)


def samples(text):
    """Each value, by its name and then the values of its labels in the order of their names."""
    return {
        (each.name, *(each.labels[label] for label in sorted(each.labels))): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }


def figures(around):
    return samples(generate_latest(Figures(Board(around))).decode())


class Shop:
    """A server whose stack `shop` has failed at `db`, and whose stack `ci` has a pool."""

    def __init__(self, server):
        self.server = server
        self.folder = server.folder
        (self.folder / "world").mkdir()
        resources = {"net": file("net"), "db": fragile(keys={"depends_on": ["net"]})}
        resources |= {"api": file("api", "db"), "dns": file("dns", "api", "net")}
        self.apply("shop", resources, outputs={"login": {"value": {"get_param": "password"}}})
        pool = {"tags": ["x"], "max": 1, "max_prealloc": 1, "member": command()}
        self.apply("ci", {"builders": {"type": "Trueup::Pool", "properties": pool}})

    def apply(self, name, resources, timeout=PATIENCE, **sections):
        path = self.folder / "stack.yaml"
        document = {"parameters": HIDDEN, "resources": resources, **sections}
        path.write_text(yaml.safe_dump(document, sort_keys=False))
        return trueup.apply(path, stack=name, yes=True, timeout=timeout, state=self.server.state)

    def status(self, name):
        return trueup.status(name, state=self.server.state)

    def objects(self, name):
        return sorted(each.name for each in (self.folder / "world").glob(f"{name}.*"))


class Visit:
    def __init__(self, server, key=None):
        self.url = server.url
        self.session = requests.Session()
        self.session.trust_env = False
        if key:
            assert self.sign_in(key).status_code == 303

    def request(self, method, path, **more):
        url = f"{self.url}/ui/{path}"
        return self.session.request(method, url, allow_redirects=False, timeout=PATIENCE, **more)

    def get(self, path, status=200, **query):
        reply = self.request("GET", path, params=query)
        assert reply.status_code == status, reply.text
        return reply.text

    def sign_in(self, key, **form):
        csrf = field(self.get("sign-in"), "csrf")
        return self.request("POST", "sign-in", data={"csrf": csrf, "key": key, **form})

    def post(self, path, headers=None, **form):
        form = {"csrf": field(self.get("rollouts"), "csrf"), **form}
        return self.request("POST", path, data=form, headers=headers)


def field(page, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', page)[1])


def words(page):
    """What a reader sees of <main>."""
    main = page.partition("<main")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", f"<{main}")).split())
