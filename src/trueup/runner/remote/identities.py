"""The keys to log in with, in the order in which `ssh` offers them."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from pathlib import Path

import asyncssh
from asyncssh import SSHAgentClient, SSHKeyPair

from trueup.runner.remote.config import Config


class Identities:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._files = config.paths("IdentityFile")
        self._certificates = config.paths("CertificateFile")
        self._socket = config.agent
        self._agent: SSHAgentClient | None = None
        # What kept a key from being offered.
        self.hindrances: list[str] = []

    async def load(self) -> list[SSHKeyPair]:
        on_disk, named = await asyncio.to_thread(self._read_files)
        held = await self._ask_agent()
        # A host gives up after six keys, so those that the config names go first.
        first = [key for key in held if key.key_public_data in named]
        rest = [] if self._config.get("IdentitiesOnly") else [k for k in held if k not in first]
        keys = list({key.public_data: key for key in [*on_disk, *first, *rest]}.values())
        if not keys and not self.hindrances:
            self.hindrances.append("there is no key to offer, in a file or an agent")
        return keys

    def close(self) -> None:
        if self._agent is not None:
            self._agent.close()

    async def _ask_agent(self) -> list[SSHKeyPair]:
        if self._socket is None:
            return []
        self._agent = SSHAgentClient(self._socket)
        try:
            held = await self._agent.get_keys()
            return list(asyncssh.load_keypairs(held, certlist=self._present(self._certificates)))
        except (OSError, ValueError) as error:
            self.hindrances.append(f"the agent at {self._socket} failed: {error}")
            return []

    def _read_files(self) -> tuple[list[SSHKeyPair], set[bytes]]:
        """The keys that can be used as they are, and the public halves of all."""
        keys: list[SSHKeyPair] = []
        named = set()
        for file in self._present(self._files):
            for public in (f"{file}.pub", file):
                with suppress(OSError, ValueError):
                    named.add(asyncssh.read_public_key(public).public_data)
                    break
            try:
                keys += asyncssh.load_keypairs([file], certlist=self._present(self._certificates))
            except (OSError, ValueError) as error:
                locked = "assphrase" in str(error) or "bcrypt" in str(error)
                why = (
                    "has a passphrase, so add it to an agent" if locked else f"is unusable: {error}"
                )
                self.hindrances.append(f"{file} {why}")
        return keys, named

    @staticmethod
    def _present(files: list[Path]) -> list[Path]:
        return [file for file in files if file.exists()]
