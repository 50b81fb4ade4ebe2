"""A config means to Trueup what it means to `ssh`."""

import shutil
import subprocess

import pytest

from tests.support.sshd import require
from trueup.runner.hosts import Host
from trueup.runner.remote.config import Config

CASES = {
    "comments": "Host x # not web, it's old\nPort 1\nHost web # ours\nPort 2 # it's so\nUser a#b",
    "an unknown option with a quote": "LocalCommand echo a # don't\nPort 2",
    "a backslash and quotes": 'User CORP\\me\nHostKeyAlias "a b"c\\ d\nPort = "2"',
    "times": "ConnectTimeout 1m30s\nServerAliveInterval=2m",
    "includes in order": "Include {folder}/*.conf\nHostKeyAlias after",
    "tokens in Match exec": 'Match exec "test %h = web"\nPort 2\nMatch !exec "test %p = 2"\nUser b',
    "a command before a jump": "ProxyCommand nc ${{VIA:-x}} 1\nProxyJump gate",
    "a jump before a command": "ProxyJump gate\nProxyCommand nc x 1",
    "no command before a jump": "Host web\nProxyCommand none\nHost *\nProxyJump gate",
    "a final pass": "HostName web.example\nMatch final host *.example\nPort 2",
    "Latin-1 and CRLF": "# caf\udce9\r\nPort 2\r\n",
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_read_as_ssh_reads_it(case, tmp_path):
    require(shutil.which("ssh"), "OpenSSH's client")
    for number in (3, 7, 1, 9, 5):
        (tmp_path / f"{number}.conf").write_text(f"Port {number}\nHost other\n")
    file = tmp_path / "config"
    file.write_text(CASES[case].format(folder=tmp_path), errors="surrogateescape")
    # -G only prints the settings.
    said = subprocess.check_output(["ssh", "-TG", "-F", file, "web"], text=True)
    theirs = dict(line.split(" ", 1) for line in said.splitlines())

    config = Config.read(Host("web"), str(file))
    ours = {
        "hostname": config.name,
        "port": str(config.port),
        "user": config.user,
        "hostkeyalias": config.get("HostKeyAlias"),
        "connecttimeout": str(config.get("ConnectTimeout", "none")),
        "serveraliveinterval": str(config.get("ServerAliveInterval", 0)),
        "proxycommand": config.proxy_command and config.proxy_command[-1].removeprefix("exec "),
        "proxyjump": ",".join(map(str, config.jumps)) or None,
    }
    assert ours == {key: theirs.get(key) for key in ours}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("User 'me", "No closing quotation"),
        ("ConnectTimeout soon", "Invalid ConnectTimeout time"),
        ("Port # none", "Missing Port value"),
        ("Include {file}", "Include goes round in a circle"),
    ],
)
def test_a_bad_line_is_named(line, complaint, tmp_path):
    file = tmp_path / "config"
    file.write_text("\n" + line.format(file=file))
    with pytest.raises(ValueError, match=f"config line 2: {complaint}"):
        Config.read(Host("web"), str(file))
