"""A real OpenStack control plane on 127.0.0.1, for tests. See docs/lab.md."""

import argparse
import fcntl
import os
import shutil
import signal

from .config import configure
from .contents import check, fill_cloud, fill_keystone
from .databases import create_schemas, save_seed
from .packages import install_packages, missing_packages, unpack_stock_files
from .processes import BACKING, CORE, DAEMONS, HEAT, pid_of, run, start, stop
from .settings import (
    DATA,
    ETC,
    HOST,
    LOG,
    REGION,
    RUN,
    SEED,
    STATE,
    LabError,
    credentials,
    say,
)

LIMIT_SECONDS = 1200


def do_install(args):
    if missing := missing_packages():
        install_packages(missing)
    unpack_stock_files()
    say("installed")


def do_up(args):
    if missing_packages():
        raise LabError("packages are missing; run `openstack-lab install` first")
    unpack_stock_files()
    have_schemas = DATA / "schemas-done"
    if not have_schemas.exists():  # never started, or interrupted half-way: begin again
        do_down(args)
        shutil.rmtree(DATA, ignore_errors=True)
    if not pid_of("rabbitmq"):
        # Queued messages are for daemons that are gone, and a killed broker may not read them back.
        stop("rabbitmq")
        shutil.rmtree(DATA / "rabbitmq", ignore_errors=True)
    configure()
    if not have_schemas.exists():
        run(
            "setup-mariadb",
            ["mariadb-install-db", f"--defaults-file={ETC}/mariadb.cnf", "--skip-test-db"],
        )
    start("mariadb", "epmd")
    start("rabbitmq", wait=False)
    if not have_schemas.exists():
        create_schemas()
        have_schemas.touch()
    say("starting services")
    start("keystone", "placement", "rabbitmq")
    if not SEED.exists():
        fill_keystone()
    start(*CORE, *(HEAT if args.heat else []))
    if not SEED.exists():
        say("adding flavors, images and networks")
        fill_cloud()
    say("booting a test server")
    check(args.heat)
    if not SEED.exists():
        save_seed()
    say(f"ready: OS_CLIENT_CONFIG_FILE={STATE}/clouds.yaml OS_CLOUD=lab")


def do_down(args):
    stop(*(name for name in DAEMONS if name not in BACKING))
    stop("mariadb", "rabbitmq", grace=30)
    stop("epmd")


def do_reset(args):
    args.heat = args.heat or bool(pid_of("heat-api"))
    (DATA / "schemas-done").unlink(missing_ok=True)
    shutil.rmtree(STATE / "knobs", ignore_errors=True)
    do_up(args)


def do_status(args):
    for name, (_, port) in DAEMONS.items():
        pid = pid_of(name)
        print(
            f"{name:17} {f'pid {pid}' if pid else 'stopped':12} {f'{HOST}:{port}' if port else ''}"
        )
    return 0 if all(map(pid_of, CORE)) else 1


def do_env(args):
    values = dict(
        credentials("admin" if args.admin else "demo"), region_name=REGION, identity_api_version=3
    )
    print("unset OS_CLOUD")
    for name, value in values.items():
        print(f"export OS_{name.upper()}={value}")


def give_up(*_):
    raise LabError(f"gave up after {LIMIT_SECONDS} seconds; see the logs in {LOG}")


def main():
    parser = argparse.ArgumentParser(prog="openstack-lab", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)

    def verb(name, action, text):
        sub = verbs.add_parser(name, help=text)
        sub.set_defaults(action=action)
        return sub

    verb("install", do_install, "install Debian's packages (needs root)")
    for sub in (
        verb("up", do_up, "start whatever is not running and wait until a server boots"),
        verb("reset", do_reset, "discard everything and start a fresh cloud"),
    ):
        sub.add_argument("--heat", action="store_true", help="start Heat too")
    verb("down", do_down, "stop everything, keeping the data")
    verb("status", do_status, "list the daemons; exit 1 unless all but Heat are running")
    verb("env", do_env, "print OS_* exports").add_argument("--admin", action="store_true")
    for sub in (
        verb("start", lambda args: start(*args.daemon), "start single daemons"),
        verb("stop", lambda args: stop(*args.daemon), "stop single daemons"),
    ):
        sub.add_argument("daemon", nargs="+", choices=DAEMONS, metavar="DAEMON")
    args = parser.parse_args()
    if args.verb in ("status", "env"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when piped into `head`
        return args.action(args)
    os.umask(0o022)
    try:
        if STATE.exists() and any(STATE.iterdir()) and not (RUN / "lab.lock").exists():
            raise LabError(f"{STATE} is not empty and is not a lab's state folder")
        RUN.mkdir(parents=True, exist_ok=True)
        if STATE.stat().st_uid != os.geteuid():
            raise LabError(f"{STATE} belongs to another user")
        with open(RUN / "lab.lock", "w") as lock:
            if args.verb != "install":  # the network alone decides how long that takes
                signal.signal(signal.SIGALRM, give_up)
                signal.alarm(LIMIT_SECONDS)
            fcntl.flock(lock, fcntl.LOCK_EX)
            return args.action(args)
    except (LabError, OSError) as error:
        return f"openstack-lab: {error}"
