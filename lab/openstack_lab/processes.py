"""Starting, finding and stopping the daemons, with no init system."""

import contextlib
import os
import pwd
import signal
import socket
import subprocess
import time
from pathlib import Path

from .settings import DATA, ETC, HOST, LIB, LOG, PORT, PYTHON, RUN, STATE, LabError, write


def unprivileged_account():
    """Popen arguments that drop root; empty when there is nothing to drop."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


ACCOUNT = unprivileged_account()
# Nothing is inherited, so no proxy setting or OS_* variable reaches a daemon.
ENVIRONMENT = {
    name: str(value)
    for name, value in {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "LANG": "C.UTF-8",
        "HOME": DATA,
        "TMPDIR": DATA / "tmp",
        "PYTHONPATH": LIB,
        "PYTHONWARNINGS": "ignore",
        "EVENTLET_NO_GREENDNS": "yes",
        "OPENSTACK_LAB_DIR": STATE,
        "OS_KEYSTONE_CONFIG_DIR": ETC,
        "OS_PLACEMENT_CONFIG_DIR": ETC,
        "ERL_EPMD_ADDRESS": HOST,
        "ERL_EPMD_PORT": PORT["epmd"],
        "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
        "RABBITMQ_NODENAME": "lab@localhost",
        "RABBITMQ_DIST_PORT": PORT["erlang"],
        "RABBITMQ_CONF_ENV_FILE": ETC / "none",
        "RABBITMQ_CONFIG_FILE": ETC / "rabbitmq.conf",
        "RABBITMQ_ENABLED_PLUGINS_FILE": ETC / "rabbitmq-plugins",
        "RABBITMQ_MNESIA_BASE": DATA / "rabbitmq",
        "RABBITMQ_LOG_BASE": DATA / "rabbitmq",
        # No busy-waiting; and the syslog client, open only during boot, stays on loopback too.
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none "
        "-syslog protocol {rfc3164,udp,[{ip,{127,0,0,1}}]}",
    }.items()
}


def program(name, *args):
    conf = name if name == "nova-compute" else name.split("-")[0]
    return [PYTHON, LIB / "lab_launch.py", name, "--config-file", ETC / f"{conf}.conf", *args]


def gunicorn(name):
    return [
        PYTHON,
        "-m",
        "gunicorn",
        "--bind",
        f"{HOST}:{PORT[name]}",
        "--workers=1",
        "--threads=4",
        "--timeout=300",
        "--keep-alive=0",
        "--access-logfile=-",
        f"lab_wsgi:{name}()",
    ]


DAEMONS = {  # name: (command, port or None), in starting order
    "mariadb": (
        ["mariadbd", f"--defaults-file={ETC}/mariadb.cnf", f"--init-file={ETC}/init.sql"],
        PORT["mariadb"],
    ),
    "epmd": (["epmd", "-address", HOST, "-port", PORT["epmd"]], PORT["epmd"]),
    "rabbitmq": (["/usr/lib/rabbitmq/bin/rabbitmq-server"], PORT["rabbitmq"]),
    "keystone": (gunicorn("keystone"), PORT["keystone"]),
    "placement": (gunicorn("placement"), PORT["placement"]),
    "glance-api": (program("glance-api"), PORT["glance"]),
    "neutron-server": (program("neutron-server"), PORT["neutron"]),
    "nova-conductor": (program("nova-conductor"), None),
    "nova-scheduler": (program("nova-scheduler"), None),
    "nova-api": (program("nova-api-os-compute"), PORT["nova"]),
    "nova-compute": (program("nova-compute"), None),
    "cinder-api": (program("cinder-api"), PORT["cinder"]),
    "cinder-scheduler": (program("cinder-scheduler"), None),
    "cinder-volume": (program("cinder-volume"), None),
    "cinder-backup": (program("cinder-backup"), None),
    "heat-api": (program("heat-api"), PORT["heat"]),
    "heat-engine": (program("heat-engine"), None),
}
BACKING = ["mariadb", "epmd", "rabbitmq"]
HEAT = ["heat-api", "heat-engine"]
CORE = [name for name in DAEMONS if name not in HEAT]
STEP_SECONDS = 600
expected = set()  # daemons whose death ends any wait


def spawn(log_name, command, **kwargs):
    kwargs.setdefault("stdin", subprocess.DEVNULL)
    with open(LOG / f"{log_name}.log", "ab") as log:
        kwargs.setdefault("stdout", log)
        return subprocess.Popen(
            [str(word) for word in command],
            stderr=log,
            cwd=DATA,
            env=ENVIRONMENT,
            **ACCOUNT,
            **kwargs,
        )


def run(log_name, command, **kwargs):
    step = spawn(log_name, command, **kwargs)
    try:
        failed = step.wait(STEP_SECONDS)
    except subprocess.TimeoutExpired:
        step.kill()
        raise LabError(f"a setup step hung; see {LOG / log_name}.log") from None
    if failed:
        raise LabError(f"a setup step failed; see {LOG / log_name}.log")


def birth(pid):
    """What tells a live process from a later one with the same pid; None if it is gone."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if fields[0] == "Z" else f"{boot}/{fields[19]}"


def pid_of(name):
    try:
        pid, born = (RUN / f"{name}.pid").read_text().split()
    except (OSError, ValueError):
        return None
    return int(pid) if birth(pid) == born else None


def workers_of(name):
    """The live processes of a daemon, also those that outlived its leader."""
    try:
        leader = int((RUN / f"{name}.pid").read_text().split()[0])
    except (OSError, ValueError, IndexError):
        return []
    if pid_of(name):
        return [leader]
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            pid = int(folder.name)
            # The group's number may have been reused, but only the lab works in this folder.
            if os.getpgid(pid) == leader and (folder / "cwd").readlink().is_relative_to(DATA):
                found.append(pid)
    return found


def listening(port):
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex((HOST, port)) == 0


def port_taken(port):
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return True
    return False


def wait_for(what, condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        for name in expected:
            if not pid_of(name):
                raise LabError(f"{name} exited; see {LOG / name}.log")
        if time.monotonic() > deadline:
            raise LabError(f"gave up waiting for {what}; see the logs in {LOG}")
        time.sleep(0.5)
    return result


def start(*names, wait=True):
    for name in names:
        command, port = DAEMONS[name]
        if not pid_of(name):
            stop(name)  # workers that outlived it would hold its port
            if port and port_taken(port):
                raise LabError(f"port {port} ({name}) is taken; set OPENSTACK_LAB_PORT")
            pid = spawn(name, command, start_new_session=True).pid
            write(RUN / f"{name}.pid", pid, birth(pid))
        expected.add(name)
    for name in names:
        if wait and (port := DAEMONS[name][1]):
            wait_for(name, lambda port=port: listening(port))


def stop(*names, grace=3):
    """End the named daemons. Each leads a process group that holds only its own workers."""
    for sig, seconds in ((signal.SIGTERM, grace), (signal.SIGKILL, 10)):
        for name in names:
            for pid in workers_of(name)[:1]:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(os.getpgid(pid), sig)
        deadline = time.monotonic() + seconds
        while any(map(workers_of, names)) and time.monotonic() < deadline:
            time.sleep(0.1)
    for name in names:
        expected.discard(name)
        (RUN / f"{name}.pid").unlink(missing_ok=True)
