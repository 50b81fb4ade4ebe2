"""Where the lab lives, and the few helpers that every part of it needs."""

import os
import sys
import time
from pathlib import Path

PLUGINS = Path(__file__).resolve().parent.parent / "plugins"
STATE = Path(os.environ.get("OPENSTACK_LAB_DIR") or "/var/tmp/openstack-lab").resolve()
ETC, LOG, RUN, LIB, DATA, STOCK = (STATE / d for d in ["etc", "log", "run", "lib", "data", "stock"])
SEED = STATE / "seed.sql"  # the databases of a fresh cloud, kept for `reset`

HOST = "127.0.0.1"
BASE_PORT = int(os.environ.get("OPENSTACK_LAB_PORT") or 15000)
PORT = {
    name: BASE_PORT + i
    for i, name in enumerate(
        [
            "keystone",
            "glance",
            "placement",
            "nova",
            "neutron",
            "cinder",
            "heat",
            "mariadb",
            "rabbitmq",
            "epmd",
            "erlang",
        ]
    )
}
URL = {name: f"http://{HOST}:{port}" for name, port in PORT.items()}
AUTH_URL = URL["keystone"] + "/v3"
PASSWORD = "lab"  # of every account; the lab holds nothing worth protecting
REGION = "RegionOne"
PYTHON = "/usr/bin/python3"  # Debian's interpreter, the one that sees the packages

DATABASES = [
    "keystone",
    "glance",
    "placement",
    "nova_api",
    "nova_cell0",
    "nova",
    "neutron",
    "cinder",
    "heat",
]
STARTED = time.monotonic()


class LabError(Exception):
    pass


def say(text):
    print(f"[{time.monotonic() - STARTED:5.0f}s] {text}", file=sys.stderr, flush=True)


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    path.chmod(0o644)


def credentials(user):
    return {
        "auth_url": AUTH_URL,
        "username": user,
        "password": PASSWORD,
        "project_name": user,
        "user_domain_name": "Default",
        "project_domain_name": "Default",
    }
