"""A real sshd on loopback, with keys, a home folder and an ssh config of its own. Needs no root.

with running_sshd() as server:
    monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(server.config))
    ... host: server.address ...
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.cli import wait_until

SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin")
USER = pwd.getpwuid(os.geteuid()).pw_name


def require(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def make_key(path):
    """Writes both halves, and returns the public one."""
    key = Ed25519PrivateKey.generate()
    path.touch(0o600)
    path.write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
    )
    formats = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    public = key.public_key().public_bytes(*formats).decode()
    Path(f"{path}.pub").write_text(public + "\n")
    return public


def sshd_command(folder, listen, authorized_keys, extra=""):
    """Writes an sshd's files. Its limits are the defaults, and HOME is `folder`/home."""
    require(SSHD, "OpenSSH's sshd")
    if os.geteuid() == 0:
        # The system's service makes it, and may never have run.
        os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
    home = folder / "home"
    home.mkdir(parents=True, exist_ok=True)
    if not (folder / "host_key").exists():
        make_key(folder / "host_key")
    (folder / "sshd_config").write_text(
        f"""{extra}
        {"".join(f"ListenAddress {each}{chr(10)}" for each in listen)}
        HostKey {folder}/host_key
        AuthorizedKeysFile {authorized_keys}
        PidFile none
        StrictModes no
        UsePAM no
        PermitUserRC no
        PasswordAuthentication no
        KbdInteractiveAuthentication no
        SetEnv HOME={home} ZDOTDIR={home}
        """
    )
    return [SSHD, "-D", "-f", str(folder / "sshd_config"), "-E", str(folder / "sshd.log")]


def client_config(folder, first=""):
    """Writes a config that keeps a client away from the user's own files and agent."""
    (folder / "ssh_config").write_text(
        f"""{first}
        Host *
            IdentityFile {folder}/key
            UserKnownHostsFile {folder}/known_hosts
            GlobalKnownHostsFile /dev/null
            IdentityAgent none
        """
    )
    return folder / "ssh_config"


def count_in(log, text):
    return log.read_text().count(text) if log.exists() else 0


def hang_up():
    """Ends this process's connections, so that no test inherits another's."""
    from trueup.runner.remote.loop import loop

    loop.hang_up()


class Sshd:
    def __init__(self, folder, extra=""):
        self.folder = folder
        self.home = folder / "home"
        self.log = folder / "sshd.log"
        self._extra = extra
        self._process = None
        # Held, bound and not listening, so that nobody else is given the port while sshd is down.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self.address = f"{USER}@127.0.0.1:{self.port}"
        self.authorized_keys = folder / "authorized_keys"
        self.authorized_keys.write_text(make_key(folder / "key") + "\n")
        self.host_key = make_key(folder / "host_key")
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {self.host_key}\n")
        self.config = client_config(folder)

    @property
    def logins(self):
        return count_in(self.log, "Accepted publickey")

    def start(self):
        listen = [f"127.0.0.1:{self.port}"]
        command = sshd_command(self.folder, listen, self.authorized_keys, self._extra)
        before = count_in(self.log, "Server listening")
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, env={})
        wait_until(
            lambda: (
                self._process.poll() is not None or count_in(self.log, "Server listening") > before
            )
        )
        assert self._process.poll() is None, self.log.read_text()

    def sessions(self):
        """The sshd processes that serve connections."""
        found = []
        for child in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * child.name().startswith("sshd")
        return found

    def signal_sessions(self, number):
        """KILL drops every connection, and STOP makes them silent."""
        for process in self.sessions():
            with suppress(psutil.Error):
                process.send_signal(number)

    def stop(self):
        """Scripts go on."""
        if self._process is not None:
            # It must accept nothing between the listing and its end.
            self._process.send_signal(signal.SIGSTOP)
            if self._process.poll() is None:
                self.signal_sessions(signal.SIGKILL)
            self._process.kill()
            self._process.wait()
            self._process = None

    def processes(self):
        """Whatever was started through it: nothing else has its home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                found += [process] * (process.environ().get("HOME") == str(self.home))
        return found

    def end_scripts(self):
        def none_left():
            left = self.processes()
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            return not left

        wait_until(none_left)

    def close(self):
        self.stop()
        self.end_scripts()
        self._reservation.close()


@contextmanager
def running_sshd(extra="", *, started=True):
    """`extra` goes at the top of sshd_config."""
    with tempfile.TemporaryDirectory(prefix="trueup-sshd-") as folder:
        server = Sshd(Path(folder), extra)
        try:
            if started:
                server.start()
            yield server
        finally:
            hang_up()
            server.close()
