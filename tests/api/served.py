"""A real `trueup serve` on a free loopback port, and requests to it."""

import json
import re
import subprocess
from contextlib import ExitStack, contextmanager

import requests

from tests.daemon.conftest import Daemon
from tests.support.cli import PATIENCE, started
from trueup.app.serving import keys
from trueup.app.settings import Settings
from trueup.model.keys import Key, Role
from trueup.store import Store, access


class Server:
    """`key` is the first operator key. Its files are in `folder`."""

    def __init__(self, folder, arguments, state=None, env=None):
        self.folder = folder
        self.state = str(state or folder / "state")
        self.url = "http://127.0.0.1:0"
        self.daemon = None
        self._arguments = arguments
        # With no region, a search for orphans asks no cloud.
        self._env = {"TRUEUP_SERVER": "", "AWS_DEFAULT_REGION": ""} | (env or {})
        self._processes = ExitStack()
        self._starts = 0

    def start(self, env=None):
        """After a kill, it comes back on the same port."""
        self._starts += 1
        log = self.folder / f"serve{self._starts}.log"
        options = ("--listen", self.url.partition("//")[2], "--state", self.state)
        command = ("serve", *options, "--log-format", "json", *self._arguments)
        with log.open("wb") as file:
            more = {"stdout": subprocess.DEVNULL, "stderr": file, "cwd": self.folder}
            running = started(*command, env=self._env | (env or {}), **more)
            self.daemon = Daemon(self._processes.enter_context(running), log)
        self.url = re.search(r"https?://\S+", self.daemon.expect("serving the API")["text"])[0]
        for entry in self.daemon.said("made the operator's key"):
            with open(entry["text"].rpartition("see ")[2]) as file:
                self.key = file.read().strip()
        self.daemon.expect("started")

    def kill(self):
        self.daemon.kill()

    def close(self):
        self._processes.close()

    def make_key(self, name, role):
        """Returns its text."""
        text, store = keys.new_text(), Store.open(*Settings(self.state).location())
        with store.write() as transaction:
            access.add_key(transaction, Key(name, Role(role), 0.0), keys.digest(text))
        store.close()
        return text

    def send(self, method, path, body=None, *, key=None, headers=None, **more):
        """With `key=""`, none is sent."""
        key = self.key if key is None else key
        given = {"Authorization": f"Bearer {key}"} if key else {}
        if body is not None:
            more["data"], given["Content-Type"] = json.dumps(body), "application/json"
        with requests.Session() as session:
            session.trust_env = False
            given |= headers or {}
            return session.request(method, self.url + path, headers=given, timeout=PATIENCE, **more)

    def status(self, method, path, key):
        return self.send(method, path, key=key).status_code

    def request(self, method, path, body=None, *, status=None, **more):
        reply = self.send(method, path, body, **more)
        assert reply.status_code == status if status else reply.ok, reply.text
        return reply

    def get(self, path, **more):
        return self.request("GET", path, **more).json()

    def post(self, path, body=None, **more):
        return self.request("POST", path, body, **more).json()

    def start_run(self, stack, change, **more):
        return self.post(f"/v1/stacks/{stack}/runs", {"change": change, "yes": True}, **more)

    def verdict(self, stack, run):
        return self.get(f"/v1/stacks/{stack}/runs/{run}?wait={PATIENCE - 5}")

    def apply(self, stack, change):
        ended = self.verdict(stack, self.start_run(stack, change)["run"])
        assert ended["ending"] == "succeeded", ended
        return ended

    def folder_of(self, stack):
        """Where its scripts run."""
        (folder,) = self.folder.glob(f"**/uploads/{stack}-*/files")
        return folder


def upload(resources, files=None, *, outputs=None, declared=None, **more):
    """The change that applies these resources. A file is text, or an object of the API's."""
    template = {"parameters": declared or {}, "resources": resources, "outputs": outputs or {}}
    given = {"app.yaml": json.dumps(template)} | (files or {})
    files = {name: {"content": f} if isinstance(f, str) else f for name, f in given.items()}
    return {"kind": "apply", "file": "app.yaml", "files": files, **more}


def value(text="x", **keys):
    """A resource that costs no process."""
    return {"type": "OS::Heat::Value", "properties": {"value": text}, **keys}


@contextmanager
def serving(folder, *arguments, state=None, env=None):
    folder.mkdir(exist_ok=True)
    server = Server(folder, arguments, state, env)
    try:
        server.start()
        yield server
    finally:
        server.close()
