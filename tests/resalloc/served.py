"""A real `trueup serve --resalloc` on a free port, for the tests of its protocol and commands."""

import json
import re
import socket
import subprocess
import xmlrpc.client
from contextlib import contextmanager

import psutil

from tests.daemon.conftest import Daemon
from tests.support.cli import PATIENCE, started


def pool(*tags, **settings):
    hooks = {"cmd_new": "echo $RESALLOC_NAME", "cmd_delete": "true"}
    sizes = {"max": 20, "max_prealloc": 1, "max_starting": 5}
    return hooks | sizes | {"tags": list(tags), "name_pattern": "{pool_name}_{id}"} | settings


def configure(folder, pools, **server):
    server = {"db_url": f"sqlite:///{folder}/absent.sqlite", "port": 0} | server
    (folder / "server.yaml").write_text(json.dumps(server))
    (folder / "draft").write_text(json.dumps(pools))
    (folder / "draft").rename(folder / "pools.yaml")


class Patient(xmlrpc.client.Transport):
    def make_connection(self, host):
        connection = super().make_connection(host)
        connection.timeout = PATIENCE
        return connection


class Served(Daemon):
    def __init__(self, process, folder):
        super().__init__(process, folder / "log")
        self.folder = folder
        self.port = int(re.search(r":(\d+) ", self.expect("listening on")["text"])[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def call(self, method, *arguments):
        transport = Patient(use_builtin_types=True)
        with xmlrpc.client.ServerProxy(self.url, transport, allow_none=True) as client:
            return getattr(client, method)(*arguments)

    def lent(self, *arguments):
        """A ticket and its data."""
        id = self.call("takeTicket", *arguments)
        return id, self.call("waitTicket", id)

    def begin(self, method, *arguments):
        """A connection on which the call has been sent."""
        return send(self.port, post(xmlrpc.client.dumps(arguments, method).encode()))

    def answerer(self):
        return psutil.Process(int(re.search(r"\d+", self.call("my_id"))[0]))


@contextmanager
def serving(folder, *arguments, state=None, **options):
    command = ("serve", "--resalloc", folder, "--state", state or folder / "state", *arguments)
    with (folder / "log").open("wb") as log:
        streams = {"stdout": subprocess.DEVNULL, "stderr": log, "cwd": folder}
        with started(*command, "--log-format", "json", **streams | options) as process:
            yield Served(process, folder)


def post(body, line="POST / HTTP/1.0", **headers):
    headers = {"Content_Length": len(body)} | headers
    lines = [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([line, *lines, "", ""]).encode() + body


def send(port, request):
    connection = socket.create_connection(("127.0.0.1", port), PATIENCE)
    connection.sendall(request)
    return connection


def read_all(connection):
    with connection, connection.makefile("rb") as answer:
        return answer.read()


def result_of(connection):
    body = read_all(connection).partition(b"\r\n\r\n")[2]
    return xmlrpc.client.loads(body, use_builtin_types=True)[0][0]
