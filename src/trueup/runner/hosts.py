"""Another machine, as a stack file names it."""

from __future__ import annotations

import base64
import ipaddress
import re
from dataclasses import dataclass

from trueup.model.errors import DriverError, ErrorClass

# Seconds of silence after which a host counts as unreachable, unless the caller says otherwise.
PATIENCE = 10.0

# The ssh config may splice both into a ProxyCommand, so neither can hold anything a shell reads.
_USER = r"\w[\w.@+-]{0,254}"
_NAME = r"\w[\w.-]{0,254}"
_IPV6 = r"[0-9A-Fa-f:.]{2,45}(?:%[\w.-]{1,32})?"
_ADDRESS = re.compile(
    rf"(?:(?P<user>{_USER})@)?"
    rf"(?:(?:(?P<name>{_NAME})|\[(?P<bracketed>{_IPV6})\])(?::(?P<port>\d{{1,5}}))?"
    rf"|(?P<bare>{_IPV6}))",
    re.ASCII,
)


class Unreachable(DriverError):
    """Nothing was heard from a host. What was asked of it may or may not have been done."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorClass.TRANSIENT, message)


class Refused(DriverError):
    """Dialling again will not help. The host may well be alive."""

    def __init__(self, message: str, *, login: bool = False, stranger: bool = False) -> None:
        super().__init__(ErrorClass.CREDENTIALS, message)
        # It was the host that said no, as one that is still booting may.
        self.login = login
        # The address is now another machine's: its key is not the one that is known.
        self.stranger = stranger

    def anew(self) -> Refused:
        """For another caller: an exception gathers a traceback wherever it is raised."""
        return Refused(str(self), login=self.login, stranger=self.stranger)


@dataclass(frozen=True, slots=True)
class Host:
    """What is left out comes from the ssh config."""

    name: str
    user: str | None = None
    port: int | None = None
    # Public keys, one a line. If given, they are trusted in place of known_hosts.
    key: str | None = None

    @classmethod
    def parse(cls, address: str, key: str | None = None) -> Host:
        """Raises ValueError, worded to follow the name of a property."""
        match = _ADDRESS.fullmatch(address)
        if match is None or not _is_ipv6(match["bracketed"] or match["bare"] or "::"):
            raise ValueError(
                "should be HOST, USER@HOST or USER@HOST:PORT, with an IPv6 address in [brackets]"
            )
        port = int(match["port"]) if match["port"] else None
        if port is not None and not 0 < port < 65536:
            raise ValueError("should have a port from 1 to 65535")
        return cls(match["name"] or match["bracketed"] or match["bare"], match["user"], port, key)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return (
            (f"{self.user}@" if self.user else "") + name + (f":{self.port}" if self.port else "")
        )


@dataclass(frozen=True, slots=True)
class Patience:
    """How much a caller puts up with."""

    # Seconds of silence after which the host is unreachable.
    silence: float = PATIENCE
    # The host may be a new machine, which refuses logins for a while after its sshd is up.
    booting: bool = False
    # A script that is known to have started is awaited for all its timeout, however silent.
    enduring: bool = False


def public_keys(text: str) -> list[str]:
    """The `TYPE BASE64` of each line. Raises ValueError unless all are OpenSSH public keys."""
    keys = [line.split()[:2] for line in text.splitlines() if line.strip()]
    if not keys or not all(len(key) == 2 and _holds_type(*key) for key in keys):
        raise ValueError("should be a public key such as `ssh-ed25519 AAAA...`, or one a line")
    return [" ".join(key) for key in keys]


def _holds_type(kind: str, encoded: str) -> bool:
    try:
        return base64.b64decode(encoded, validate=True)[4:].startswith(kind.encode())
    except ValueError:
        return False


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True
