"""The user's ssh config, known hosts and agent."""

import shutil
import socket
import subprocess

import pytest

from tests.runner.support import eventually
from tests.ssh.conftest import PATIENCE
from tests.support.sshd import USER, client_config, hang_up, make_key, require, running_sshd
from trueup.drivers.local.nodes import Node, Unreachable
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner.hosts import Host


@pytest.fixture
def log_in(far, sshd, tmp_path, monkeypatch):
    """With a config of the test's own, at first a copy of one that works."""
    for name in ("key", "known_hosts"):
        shutil.copy(sshd.folder / name, tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))

    def log_in(config="", host=sshd.address, key=None):
        hang_up()
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(client_config(tmp_path, config)))
        assert Node(host, key, PATIENCE).peek(far.target, "exit 5").code == 5

    return log_in


def refusal(call, *arguments, **options):
    with pytest.raises(DriverError) as error:
        call(*arguments, **options)
    assert error.value.kind is ErrorClass.CREDENTIALS
    return str(error.value)


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("web-1.example", Host("web-1.example")),
        ("me@corp@web:2222", Host("web", "me@corp", 2222)),
        ("root@[2001:db8::1]:22", Host("2001:db8::1", "root", 22)),
        ("fe80::1%eth0", Host("fe80::1%eth0")),
    ],
)
def test_addresses(address, host):
    assert Host.parse(address) == host


@pytest.mark.parametrize(
    "address", ["", "a b", "-oX=y", "a;b", "$(x)@a", "a:0", "a:b", "a\n", "@a"]
)
def test_what_is_no_address_is_refused(address):
    with pytest.raises(ValueError, match="should"):
        Host.parse(address)


def test_an_alias_with_includes_tokens_and_files_that_are_missing(log_in, sshd, tmp_path):
    (tmp_path / "key").rename(tmp_path / "key-127.0.0.1")
    (tmp_path / "known_hosts").write_text(f"spoilt\nthe-node {sshd.host_key}\n")
    (tmp_path / "more").write_text("IdentityFile ~/absent\nIdentityFile ~/key-%h\n")
    alias = f"Host node\nHostName 127.0.0.1\nPort {sshd.port}\nHostKeyAlias the-node\n"
    log_in(f"Include {tmp_path}/more\n{alias}RequestTTY force\nRemoteCommand false", "node")


def test_the_usual_files_are_read_by_default(far, sshd, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    shutil.copy(sshd.folder / "key", tmp_path / ".ssh/id_ed25519")
    shutil.copy(sshd.folder / "known_hosts", tmp_path / ".ssh")
    (tmp_path / ".ssh/config").write_text(f"Host localhost\nHostName 127.0.0.1\nPort {sshd.port}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("TRUEUP_SSH_CONFIG")
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setattr("trueup.runner.remote.config._USUAL_FILES", ["~/.ssh/config"])
    assert Node(f"{USER}@localhost", patience=PATIENCE).peek(far.target, "exit 5").code == 5
    hang_up()


def test_an_unknown_host_is_refused_but_has_answered(log_in, sshd, tmp_path):
    (tmp_path / "known_hosts").unlink()
    before = sshd.logins
    assert "is not known; add it to known_hosts" in refusal(log_in)
    assert "is not known" in refusal(log_in, "UserKnownHostsFile none")
    assert Node(sshd.address, patience=PATIENCE).answers()
    assert sshd.logins == before


@pytest.mark.parametrize("hashed", ["yes", "no"])
def test_accept_new_remembers_a_key(log_in, tmp_path, hashed):
    (tmp_path / "known_hosts").write_text("# no newline")
    log_in(f"StrictHostKeyChecking accept-new\nHashKnownHosts {hashed}")
    assert ("127.0.0.1" in (tmp_path / "known_hosts").read_text()) == (hashed == "no")
    log_in("StrictHostKeyChecking yes")


def test_a_changed_or_revoked_key_is_refused(log_in, sshd, tmp_path):
    known = tmp_path / "known_hosts"
    known.write_text(f"[127.0.0.1]:{sshd.port} {make_key(tmp_path / 'other')}\n")
    assert "its host key has changed" in refusal(log_in, "StrictHostKeyChecking accept-new")
    known.write_text(f"@revoked * {sshd.host_key}\n")
    assert "revoked" in refusal(log_in, "StrictHostKeyChecking accept-new")


def test_a_given_key_stands_in_for_known_hosts(log_in, sshd, tmp_path):
    other = make_key(tmp_path / "other")
    assert "not the one in `host_key`" in refusal(log_in, "StrictHostKeyChecking no", key=other)
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{sshd.port} {other}\n")
    log_in(key=f"{other}\n{sshd.host_key} root@node")


def test_a_refused_key_is_said_and_not_tried_by_every_look(
    log_in, far, sshd, tmp_path, monkeypatch
):
    monkeypatch.setattr("trueup.runner.remote.link._REFUSAL_PAUSE", 600)
    make_key(tmp_path / "key")
    assert refusal(log_in) == f"{sshd.address} refused the login of {USER}"
    shutil.copy(sshd.folder / "key", tmp_path)
    assert "refused the login" in refusal(far.peek, "true")


def test_a_key_with_a_passphrase_works_through_the_agent(log_in, sshd, tmp_path):
    require(shutil.which("ssh-agent"), "OpenSSH's client")
    path = sshd.folder / "agent"
    lock = ["ssh-keygen", "-q", "-p", "-a", "1", "-N", "passphrase", "-f", tmp_path / "key"]
    subprocess.run(lock, check=True, capture_output=True)
    assert "has a passphrase, so add it to an agent" in refusal(log_in)
    with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.PIPE) as agent:
        try:
            eventually(path.exists)
            add = ["ssh-add", "-q", sshd.folder / "key"]
            eventually(lambda: subprocess.run(add, env={"SSH_AUTH_SOCK": path}).returncode == 0)
            log_in(f"IdentityAgent {path}")
            only = f"IdentityAgent {path}\nIdentitiesOnly yes"
            log_in(only)
            make_key(tmp_path / "key")
            log_in(f"IdentityAgent {path}")
            assert "refused the login" in refusal(log_in, only)
        finally:
            agent.terminate()


def test_certificates_for_the_host_and_the_user(far, tmp_path, monkeypatch):
    require(shutil.which("ssh-keygen"), "OpenSSH's client")
    authority = make_key(tmp_path / "ca")
    extra = f"TrustedUserCAKeys {tmp_path}/ca.pub\nHostCertificate {tmp_path}/host-cert.pub"
    with running_sshd(extra, started=False) as server:
        (tmp_path / "host.pub").write_text(server.host_key)
        sign = ["ssh-keygen", "-q", "-s", tmp_path / "ca", "-I", "test", "-n"]
        subprocess.run([*sign, "127.0.0.1", "-h", tmp_path / "host.pub"], check=True)
        subprocess.run([*sign, USER, server.folder / "key.pub"], check=True)
        server.authorized_keys.write_text("")
        (server.folder / "known_hosts").write_text(f"@cert-authority 127.* {authority}\n")
        server.start()
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(server.config))
        assert Node(server.address, patience=PATIENCE).peek(far.target, "exit 5").code == 5


def test_jump_hosts_are_used_and_verified(log_in, sshd, tmp_path):
    config = f"""Host inner
        ProxyJump outer,{sshd.address}
        Host inner outer
        HostName 127.0.0.1
        Port {sshd.port}
        Host outer
        HostKeyAlias outer"""
    assert refusal(log_in, config, "inner").startswith("outer is not trusted")
    with (tmp_path / "known_hosts").open("a") as known:
        known.write(f"outer {sshd.host_key}\n")
    before = sshd.logins
    log_in(config, "inner")
    assert sshd.logins == before + 3


def test_a_proxy_command_is_used(log_in, tmp_path):
    require(shutil.which("busybox"), "busybox")
    log_in(f"ProxyCommand sh -c 'touch {tmp_path}/used; exec busybox nc %h %p'")
    assert (tmp_path / "used").exists()


def test_a_bad_config_is_named(log_in, tmp_path):
    assert f"{tmp_path}/ssh_config line 1: Invalid Port" in refusal(log_in, "Port many")
    assert "goes round in a circle" in refusal(log_in, "ProxyJump 127.0.0.1")


def test_a_login_with_no_shell_is_said(far, monkeypatch):
    with running_sshd("ForceCommand echo Please log in as ubuntu") as server:
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(server.config))
        said = refusal(Node(server.address, patience=PATIENCE).peek, far.target, "true")
    assert "gives no usable shell: Please log in as ubuntu" in said


def test_an_ipv6_address(far, tmp_path, monkeypatch):
    try:
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind(("::1", 0))
            port = probe.getsockname()[1]
    except OSError:
        pytest.skip("no IPv6 on loopback")
    with running_sshd(f"ListenAddress [::1]:{port}") as server:
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(server.config))
        node = Node(f"{USER}@[::1]:{port}", server.host_key, PATIENCE)
        assert node.peek(far.target, 'echo "$SSH_CLIENT"').last_lines.startswith("::1 ")


def test_a_host_whose_sshd_is_full_is_not_silent_and_is_waited_for(far, monkeypatch):
    with running_sshd("MaxStartups 1") as server:
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(server.config))
        hasty = Node(server.address, patience=0.3)

        def is_told():
            with pytest.raises(DriverError) as error:
                hasty.peek(far.target, "true")
            turned_away = "takes no connections (its sshd says: " in str(error.value)
            return turned_away and not isinstance(error.value, Unreachable)

        with socket.create_connection(("127.0.0.1", server.port)) as occupant:
            assert occupant.recv(4) == b"SSH-"
            eventually(is_told)
            eventually(hasty.answers)
        assert Node(server.address, patience=PATIENCE).peek(far.target, "exit 5").code == 5
