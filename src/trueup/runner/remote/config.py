"""What the user's ssh config says about a host."""

from __future__ import annotations

import getpass
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from trueup.runner.hosts import Host
from trueup.runner.remote.syntax import SYSTEM_FOLDER, Parser

VARIABLE = "TRUEUP_SSH_CONFIG"

_USUAL_FILES = ("~/.ssh/config", SYSTEM_FOLDER / "ssh_config")
_USUAL_PATHS = {
    "IdentityFile": [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")],
    "UserKnownHostsFile": ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"],
    "GlobalKnownHostsFile": ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"],
}


@dataclass(frozen=True, slots=True)
class Config:
    host: Host
    parsed: Parser

    @classmethod
    def read(cls, host: Host, file: str) -> Config:
        """From `file` alone, or else the usual two. Raises OSError or ValueError."""
        usual = (os.path.expanduser(each) for each in _USUAL_FILES)
        files = [file] if file else [each for each in usual if os.path.exists(each)]
        given = (_local_user(), host.user or (), host.name, host.port or ())
        parsed = Parser.load(None, files, False, False, False, *given)
        if parsed.has_match_final():
            parsed = Parser.load(parsed, files, False, False, True, *given)
        return cls(host, cast(Parser, parsed))

    def get(self, option: str, default: Any = None) -> Any:
        return self.parsed.get(option, default)

    @property
    def name(self) -> str:
        return str(self.get("Hostname") or self.host.name)

    @property
    def port(self) -> int:
        return int(self.get("Port", 22))

    @property
    def user(self) -> str:
        return str(self.get("User") or _local_user())

    def paths(self, option: str) -> list[Path]:
        named = self.get(option, _USUAL_PATHS.get(option, []))
        return [Path(os.path.expanduser(self.parsed.expand(each))) for each in named]

    @property
    def agent(self) -> str | None:
        """The agent's socket."""
        named = self.get("IdentityAgent", "SSH_AUTH_SOCK")
        if named is None:
            return None
        if named == "SSH_AUTH_SOCK" or (named.startswith("$") and not named.startswith("${")):
            return os.environ.get(named.removeprefix("$")) or None
        return os.path.expanduser(self.parsed.expand(named))

    @property
    def proxy_command(self) -> list[str] | None:
        command = self._proxy("ProxyCommand")
        return ["/bin/sh", "-c", f"exec {command}"] if command else None

    @property
    def jumps(self) -> list[Host]:
        named = self._proxy("ProxyJump")
        hops = named.split(",") if named else []
        try:
            return [Host.parse(hop.removeprefix("ssh://")) for hop in hops]
        except ValueError as error:
            raise ValueError(f"each part of ProxyJump {error}") from None

    def _proxy(self, option: str) -> str:
        """Of the two options, the one that comes first counts, even if it says `none`."""
        if self.parsed.first_of("ProxyCommand", "ProxyJump") != option:
            return ""
        return self.parsed.expand(self.get(option) or "", variables=False)


def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise ValueError("this user has no name; set LOGNAME") from None
