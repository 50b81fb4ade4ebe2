"""Decides whether a host's key is to be trusted, as `ssh` would with nobody to ask."""

from __future__ import annotations

import base64
import functools
import hmac
import os
from contextlib import suppress
from pathlib import Path

import asyncssh
from asyncssh import SSHKey, SSHKnownHosts

from trueup.runner.hosts import public_keys
from trueup.runner.remote.config import Config

# Trusted keys, authorities, revoked keys.
Keys = tuple[list[SSHKey], list[SSHKey], list[SSHKey]]


class KnownHosts:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._checking = str(config.get("StrictHostKeyChecking", "ask")).lower()
        self._own_files = config.paths("UserKnownHostsFile")
        self._known = _parsed(*map(_text, self._own_files + config.paths("GlobalKnownHostsFile")))
        alias, port = config.get("HostKeyAlias"), config.port
        self._bare = (alias or config.name).lower()
        self._name = self._bare if alias or port == 22 else f"[{self._bare}]:{port}"
        self.keys = self._match(self._name)
        if config.host.key is not None:
            given = [asyncssh.import_public_key(key) for key in public_keys(config.host.key)]
            self.keys = (given, [], self.keys[2])
        elif not any(self.keys[:2]):
            # An authority is usually named for a host, whatever the port.
            self.keys = ([], self._match(self._bare)[1], self.keys[2])
        # Why the host was not trusted, once it has not been.
        self.objection = "its host key is revoked, or its certificate is not valid for it"
        self.differs = False

    def admit(self, key: SSHKey) -> bool:
        """Asked about a key that is not among `keys`."""
        shown = f"{key.get_algorithm()} {key.get_fingerprint()}"
        self.differs = bool(self.keys[0])
        if self._config.host.key is not None:
            self.objection = f"its host key ({shown}) is not the one in `host_key`"
            return False
        if self._checking in ("no", "off", "false") and self.keys[0]:
            return True
        if self.keys[0]:
            self.objection = (
                f"its host key has changed (to {shown}); if that is expected, remove the old one: "
                f"ssh-keygen -R '{self._name}'"
            )
            return False
        trusted, _, revoked = self._match(self._bare)
        if key in revoked:
            return False
        if key in trusted:
            return True
        if self._checking in ("accept-new", "no", "off", "false"):
            return self._remember(key)
        self.objection = (
            f"its host key ({shown}) is not known; add it to known_hosts, give `host_key`, "
            "or set `StrictHostKeyChecking accept-new` in the ssh config"
        )
        return False

    def _match(self, name: str) -> Keys:
        trusted, authorities, revoked = self._known.match(name, "", None)[:3]
        return list(trusted), list(authorities), list(revoked)

    def _remember(self, key: SSHKey) -> bool:
        name = _hashed(self._name) if self._config.get("HashKnownHosts") else self._name
        line = " ".join([name, *key.export_public_key().decode().split()[:2]])
        for file in self._own_files[:1]:
            try:
                file.parent.mkdir(mode=0o700, exist_ok=True)
                unended = _text(file)[-1:] not in ("", "\n")
                with file.open("a") as stream:
                    stream.write("\n" * unended + line + "\n")
            except OSError as error:
                # Otherwise any key would do, every time.
                self.objection = f"its new host key cannot be added to {file}: {error.strerror}"
                return False
        return True


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


@functools.lru_cache(maxsize=4)
def _parsed(*texts: str) -> SSHKnownHosts:
    known = SSHKnownHosts()
    for line in "\n".join(texts).splitlines():
        # As for ssh, one bad line spoils no other.
        with suppress(ValueError):
            known.load(line)
    return known


def _hashed(name: str) -> str:
    salt = os.urandom(20)
    parts = (salt, hmac.digest(salt, name.encode(), "sha1"))
    return "|1|" + "|".join(base64.b64encode(part).decode() for part in parts)
