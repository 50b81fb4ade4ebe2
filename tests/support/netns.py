"""Real sshd hosts, each with a network, processes and a boot of its own. Needs root.

    with running_cluster() as cluster, cluster.inside("w1"):
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(cluster.config))
        ... host: n1, fence: cluster.fence("n1") ...

Nodes and the places for workers hang on a bridge in one more namespace. Nothing is added to the
machine's own network, and no namespace has a name: each is held by a process that ends with this
one. So any number of clusters can run at once, and even `kill -9` leaves none behind.

All see the same files. A node's HOME is `cluster.home(name)`, and a power cut empties `~/run`.
"""

import ctypes
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.cli import PATIENCE, wait_until
from tests.support.sshd import client_config, count_in, hang_up, make_key, require, sshd_command

_ENV = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
_NOBODY = "02:00:00:00:00:ff"

# The cable goes first, so that no farewell gets out. Process 1 is gone only after all the others.
_POWER_OFF = """#!/bin/sh
PATH={path}
[ -d {folder}/"$1"/home ] || exit 1
nsenter --net={hub} ip link set "$1" down || exit
if read -r pid 2>/dev/null <{folder}/"$1"/init; then
    kill -s KILL "$pid"
    while [ -e /proc/"$pid" ]; do sleep 0.01; done
    rm -f {folder}/"$1"/init
fi
rm -rf {folder}/"$1"/home/run/*
"""

# Waiting for `cat` also reaps orphans, as an init should.
_BOOT = """
mount --bind {folder}/boot_id /proc/sys/kernel/random/boot_id || exit
echo {name} >/proc/sys/kernel/hostname
{prepare}
{sshd} </dev/null &
cat
"""


class Cluster:
    def __init__(self, folder, nodes, workers, busybox):
        self.folder = folder
        self.nodes = tuple(nodes)
        self._members = (*nodes, *workers)
        self._busybox = busybox
        self._holders = {}
        self._machines = {}
        self._cuts = set()
        (folder / "authorized_keys").write_text(make_key(folder / "key") + "\n")
        aliases = "".join(f"Host {n}\nHostName {self.ip(n)}\nUser root\n" for n in nodes)
        self.config = client_config(folder, aliases)

    def ip(self, name):
        """The config also knows each node by its name."""
        return f"192.0.2.{self._members.index(name) + 1}"

    def home(self, name):
        return self.folder / name / "home"

    def fence(self, name):
        """Shell text that cuts a node's power, from any namespace, and returns once it is dead."""
        return f"{self.folder}/power-off {name}"

    def kill(self, name):
        """A power cut: all its processes die, and its connections just fall silent."""
        _run(shlex.split(self.fence(name)))
        self._release(self._machines.pop(name, None))

    def is_on(self, name):
        return (self.folder / name / "init").exists()

    def boot(self, *names):
        """Returns once their sshds listen. A partition stays as it is."""
        logs = {name: self.folder / name / "sshd.log" for name in names}
        before = {name: count_in(log, "Server listening") for name, log in logs.items()}
        for name in names:
            assert not self.is_on(name)
            self._release(self._machines.pop(name, None))
            self._machines[name] = self._switch_on(name)
        for name in names:
            machine = self._machines[name]
            wait_until(
                lambda name=name, machine=machine: (
                    machine.poll() is not None
                    or count_in(logs[name], "Server listening") > before[name]
                )
            )
            assert machine.poll() is None, machine.stderr.read()
            (init,) = psutil.Process(machine.pid).children()
            (self.folder / name / "init").write_text(f"{init.pid}\n")
            self._ip("hub", f"link set {name} up")

    def partition(self, name, *others):
        """Silently drop a node's or a worker's packets: all, or those to and from `others`."""
        if not others:
            self._ip("hub", f"link set {name} nomaster")
        for other in others:
            for near, far in ((name, other), (other, name)):
                self._cuts.add((near, far))
                self._ip(near, self._neighbour(far, _NOBODY))

    def heal(self, *names):
        """End the partitions of these, or all."""
        names = names or self._members
        self._ip("hub", *(f"link set {name} master bridge" for name in names))
        for near, far in [cut for cut in self._cuts if set(cut) & set(names)]:
            self._cuts.remove((near, far))
            self._ip(near, self._neighbour(far))

    def connections(self, name):
        """How many SSH connections to the node are open now.

        Counted at the other end: a node does not learn of one that was given up in a partition.
        """
        wanted = [
            f"{int.from_bytes(socket.inet_aton(self.ip(name)), sys.byteorder):08X}:0016",
            "01",
        ]
        tables = [Path(f"/proc/{self._holders[n].pid}/net/tcp").read_text() for n in self._members]
        return sum(row.split()[2:4] == wanted for table in tables for row in table.splitlines())

    def unsent(self, name):
        """How many bytes its kernel still means to deliver, on connections open or closed."""
        rows = Path(f"/proc/{self._holders[name].pid}/net/tcp").read_text().splitlines()[1:]
        return sum(int(row.split()[4][:8], 16) for row in rows if row.split()[3] != "02")

    def logins(self, name):
        """How many it has ever accepted."""
        return count_in(self.folder / name / "sshd.log", "Accepted publickey")

    def processes(self, name):
        """Its living processes, as the machine itself sees them, whatever the network does."""
        found = []
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            init = psutil.Process(int((self.folder / name / "init").read_text()))
            for process in init.children(recursive=True):
                with suppress(psutil.Error):
                    found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return found

    def running(self, word):
        """The nodes on which some process has this among its arguments."""

        def has_it(process):
            with suppress(psutil.Error):
                return word in process.cmdline()

        return [name for name in self.nodes if any(map(has_it, self.processes(name)))]

    def prefix(self, name):
        """What to put before a command to run it in a member's network."""
        return ["nsenter", f"--net={self._namespace(name)}"]

    @contextmanager
    def inside(self, name):
        """Move this thread to a member's network. Threads and processes that it starts stay there.

        That network has its own loopback.
        """
        hang_up()
        with open("/proc/thread-self/ns/net") as own, open(self._namespace(name)) as other:
            _move_to(other)
            try:
                yield self
            finally:
                hang_up()
                _move_to(own)

    def start(self):
        for name in ("hub", *self._members):
            self._holders[name] = _hold(["unshare", "--net", "sh", "-c", "echo; exec cat"])
        for holder in self._holders.values():
            require(holder.stdout.readline(), "network namespaces")
        wiring = ["link add bridge type bridge", "link set bridge up"]
        for name in self._members:
            peer = f"name eth0 address {self._mac(name)} netns {self._holders[name].pid}"
            wiring += [
                f"link add {name} type veth peer {peer}",
                f"link set {name} master bridge up",
            ]
        self._ip("hub", *wiring)
        for name in self._members:
            # With fixed neighbours, no failed ARP tells a sender that its packets are lost.
            own = [f"address add {self.ip(name)}/24 dev eth0", "link set eth0 up", "link set lo up"]
            self._ip(name, *own, *(self._neighbour(n) for n in self._members if n != name))
        script = _POWER_OFF.format(
            path=_ENV["PATH"], folder=self.folder, hub=self._namespace("hub")
        )
        (self.folder / "power-off").write_text(script)
        (self.folder / "power-off").chmod(0o755)
        self.boot(*self.nodes)
        keys = {name: (self.folder / name / "host_key.pub").read_text() for name in self.nodes}
        (self.folder / "known_hosts").write_text("".join(f"{self.ip(n)} {keys[n]}" for n in keys))

    def close(self):
        with ExitStack() as stack:
            for process in (*self._holders.values(), *self._machines.values()):
                stack.callback(self._release, process)

    def _switch_on(self, name):
        folder = self.folder / name
        sshd = sshd_command(folder, ["0.0.0.0:22"], self.folder / "authorized_keys")
        (self.home(name) / "run").mkdir(exist_ok=True)
        (folder / "boot_id").write_text(f"{uuid.uuid4()}\n")
        prepare = _only_busybox(folder / "bin") if name in self._busybox else ""
        script = _BOOT.format(folder=folder, name=name, prepare=prepare, sshd=shlex.join(sshd))
        own = ["unshare", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"]
        return _hold([*self.prefix(name), *own, "sh", "-c", script])

    def _release(self, process):
        if process is not None:
            process.communicate(timeout=PATIENCE)

    def _namespace(self, name):
        return f"/proc/{self._holders[name].pid}/ns/net"

    def _mac(self, name):
        return f"02:00:00:00:00:{self._members.index(name) + 1:02x}"

    def _neighbour(self, name, mac=None):
        return f"neigh replace {self.ip(name)} lladdr {mac or self._mac(name)} dev eth0"

    def _ip(self, name, *commands):
        _run([*self.prefix(name), "ip", "-batch", "-"], "\n".join(commands) + "\n")


def _only_busybox(folder):
    """Shell text that leaves a node no other shell or tools."""
    require(shutil.which("busybox"), "busybox")
    if not folder.exists():
        folder.mkdir()
        shutil.copy(shutil.which("busybox"), folder)
        for applet in set(_run(["busybox", "--list"]).split()) - {"busybox", "bash"}:
            (folder / applet).symlink_to("busybox")
        # Root's login shell.
        (folder / "bash").write_text('#!/bin/sh\nexec /bin/sh "$@"\n')
        (folder / "bash").chmod(0o755)
    places = {os.path.realpath(place) for place in ("/usr/bin", "/bin")}
    return "".join(f"mount --bind {folder} {place} || exit\n" for place in sorted(places))


def _hold(command):
    """It ends when its input does, as that must when this process ends."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, env=_ENV, start_new_session=True, **pipes)


def _run(command, text=""):
    done = subprocess.run(
        command, input=text, env=_ENV, text=True, capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def _move_to(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0) != 0:
        raise OSError(ctypes.get_errno(), "setns")


@contextmanager
def running_cluster(nodes=("n1", "n2", "n3"), workers=("w1", "w2"), *, busybox=()):
    """The nodes named in `busybox` have nothing else for a shell and tools."""
    require(os.geteuid() == 0, "root, to make network namespaces")
    for tool in ("ip", "nsenter", "unshare"):
        require(shutil.which(tool, path=_ENV["PATH"]), tool)
    with tempfile.TemporaryDirectory(prefix="trueup-cluster-") as folder:
        cluster = Cluster(Path(folder), nodes, workers, busybox)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.close()
