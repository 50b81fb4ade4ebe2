"""Reads resalloc's server.yaml and pools.yaml."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from trueup.app.resalloc.settings import PoolSettings, ServerSettings
from trueup.drivers.local.resalloc import is_counter_name
from trueup.model.driver import Spec
from trueup.model.errors import InputError, Mistake
from trueup.model.specs import BadSpec, parse_spec
from trueup.template import read_source
from trueup.template.nodes import Node, Unreadable
from trueup.template.report import Report
from trueup.template.values import quote
from trueup.template.wanted import Wanted, wanted_by
from trueup.template.yaml_reader import read_yaml

SERVER_FILE, POOLS_FILE = "server.yaml", "pools.yaml"
S = TypeVar("S", bound=Spec)


@dataclass(frozen=True, slots=True)
class Pools:
    file: Path
    text: str
    # In the file's order.
    pools: Mapping[str, PoolSettings]
    warnings: tuple[Mistake, ...]


@dataclass(frozen=True, slots=True)
class Server:
    hostname: str
    port: int
    db_url: str
    hooks_directory: Path | None
    warnings: tuple[Mistake, ...]


@dataclass(frozen=True, slots=True)
class Config:
    server: Server
    pools: Mapping[str, PoolSettings]
    warnings: tuple[Mistake, ...]


def read_config(folder: Path) -> Config:
    """Raises InputError, with the mistakes of both files."""
    if not folder.is_dir():
        cause = "this is not a folder" if folder.exists() else "no such folder"
        wanted = f"name the one that holds {SERVER_FILE} and {POOLS_FILE}"
        raise InputError(Mistake(f"{cause}; {wanted}", str(folder)))
    mistakes: list[Mistake] = []
    try:
        server = read_server(folder)
    except InputError as error:
        mistakes += error.mistakes
    try:
        pools = parse_pools(folder / POOLS_FILE, read_source(folder / POOLS_FILE))
    except InputError as error:
        mistakes += error.mistakes
    if mistakes:
        raise InputError(*mistakes)
    return Config(server, pools.pools, (*server.warnings, *pools.warnings))


def read_server(folder: Path) -> Server:
    file = _File(folder / SERVER_FILE, read_source(folder / SERVER_FILE))
    given = file.settings(ServerSettings, file.values, file.root, "")
    directory = folder / given.hooks_directory if given and given.hooks_directory else None
    if directory is not None and not os.path.isdir(directory):
        line = file.root.at(["hooks_directory"]).line
        file.report.add(line, f"key 'hooks_directory': there is no folder {directory}")
    file.report.raise_if_any()
    assert given is not None
    # The older `host` counts only where `hostname` is given, and empty.
    hostname = (file.values.get("hostname", "localhost") and given.hostname) or given.host
    return Server(hostname or "localhost", given.port, given.db_url, directory, file.warnings())


def parse_pools(path: Path, text: str) -> Pools:
    file = _File(path, text)
    pools = {}
    for name, values in file.values.items():
        node, where = file.root.at([name]), f"pool {quote(name)}: "
        if not name.isprintable() or name.split() != [name] or set(name) & set("/%"):
            file.report.add(node.line, f"{where}its name should be one word, without / or %")
        if not isinstance(values, dict):
            file.report.add(node.line, f"{where}should be a map; every top-level key is a pool")
        elif (pool := file.settings(PoolSettings, values, node, where)) is not None:
            pools[name] = pool
            _note_oddities(file, pool, node, where)
    on_demand = {tag.name: name for name, pool in pools.items() for tag in pool.tags_on_demand}
    for name, pool in pools.items():
        for place, tag in enumerate(pool.tags):
            if tag.name in on_demand:
                file.report.add(
                    file.root.at([name, "tags", place]).line,
                    f"pool {quote(name)}: tag {quote(tag.name)} is in `tags_on_demand` of pool"
                    f" {quote(on_demand[tag.name])}, so it may not be in any `tags`",
                )
    file.report.raise_if_any()
    return Pools(path, text, pools, file.warnings())


def _note_oddities(file: _File, pool: PoolSettings, node: Node, where: str) -> None:
    for place, name in enumerate(pool.named_counters):
        if not is_counter_name(name):
            file.notes.add(
                node.at(["named_counters", place]).line,
                f"{where}hooks will not be told counter {quote(name)}; use letters, digits and _",
            )
    if pool.tags_on_demand and pool.max_prealloc and "max_prealloc" in pool.model_fields_set:
        message = f"{where}`max_prealloc` is ignored, since the pool has `tags_on_demand`"
        file.notes.add(node.at(["max_prealloc"]).line, message)


class _File:
    """Raises InputError if the text is no YAML map."""

    def __init__(self, path: Path, text: str) -> None:
        self.report, self.notes = Report(str(path)), Report(str(path))
        try:
            self.root = read_yaml(text, self.report, self.notes)
        except Unreadable as error:
            raise InputError(Mistake(str(error), str(path), error.line)) from None
        self.report.entries(self.root, "the file")
        self.report.raise_if_any()
        # As typed, so that `cmd_delete: true` is a command and `1.10` a tag.
        self.values: dict[str, Any] = self.root.plain(verbatim=True) or {}

    def warnings(self) -> tuple[Mistake, ...]:
        return self.notes.error().mistakes

    def settings(self, kind: type[S], values: dict[str, Any], node: Node, where: str) -> S | None:
        known = kind.model_fields
        self._check_numbers(node, wanted_by(kind))
        for key in values.keys() - known.keys():
            hint = self.notes.hint(key, known)
            self.notes.add(node.at([key]).line, f"{where}unknown key {quote(key)} is ignored{hint}")
        try:
            parsed = parse_spec(kind, {k: value for k, value in values.items() if k in known})
        except BadSpec as error:
            for each in error.mistakes:
                message = each.message.replace("property '", "key '", 1)
                self.report.add(node.at(each.path).line, where + message)
            return None
        assert isinstance(parsed, kind)
        return parsed

    def _check_numbers(self, node: Node, wanted: Wanted | None) -> None:
        """resalloc reads `010` as 8, which is not what it looks like."""
        if wanted is None:
            return
        if isinstance(node.value, dict):
            for key, item in node.value.items():
                self._check_numbers(item, wanted.at(key))
        elif isinstance(node.value, list):
            for item in node.value:
                self._check_numbers(item, wanted.inside)
        elif wanted.number:
            self.report.check_number(node)
