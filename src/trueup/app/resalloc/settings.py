"""The keys of resalloc's two files, and the Trueup::Pool that each of its pools comes to."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from trueup.drivers.local.resalloc import (
    MACHINE_TYPE,
    MachineSpec,
    about_machine,
    about_pool,
    is_counter_name,
)
from trueup.drivers.local.scripts import ShellText
from trueup.model.care import Care, Health
from trueup.model.definition import Definition, Resource
from trueup.model.driver import Catalog, Scope, Spec
from trueup.model.pools import POOL_TYPE, PoolSpec, Seconds, Tag, Word
from trueup.model.specs import spec_mistakes
from trueup.template import placed_pool, pool_member_data

STACK = "resalloc"
# resalloc checks no more often than every half `sleeptime`, whatever the period.
_PERIOD_FOR_ZERO = 10.0
# Bounds on how long a new machine has to pass its first check.
_LEAST_PATIENCE, _MOST_PATIENCE = 10.0, 600.0


def _name_and_priority(tag: Any) -> Any:
    if not isinstance(tag, Mapping):
        return tag
    return {key: tag[key] for key in Tag.model_fields if tag.get(key) is not None}


def _usable_pattern(pattern: str) -> str:
    for mistake in spec_mistakes(PoolSpec, {"member": {}, "name_pattern": pattern}):
        raise ValueError(mistake.message.partition(": ")[2])
    return pattern


Deadline = Annotated[Seconds, Field(gt=0)]
Count = Annotated[int, Field(ge=0)]
Tags = tuple[Annotated[Tag, BeforeValidator(_name_and_priority)], ...]
# To resalloc, an empty hook is none.
OptionalHook = Annotated[ShellText | None, BeforeValidator(lambda hook: hook or None)]


class ServerSettings(Spec):
    db_url: str = "sqlite:////var/lib/resalloc-server/db.sqlite"
    hostname: str = "localhost"
    host: str = ""
    port: int = Field(49100, ge=0, le=65535)
    # Trueup's own.
    hooks_directory: str | None = None
    # These have no effect.
    logdir: Any = None
    loglevel: Any = None
    sleeptime: Any = None


class PoolSettings(Spec):
    description: str | None = None
    max: Count = 4
    max_starting: Count = 1
    max_prealloc: Count = 2
    start_delay: Seconds = 0.0
    tags: Tags = ()
    tags_on_demand: Tags = ()
    reuse_opportunity_time: Seconds = 0.0
    reuse_max_count: Count = 0
    reuse_max_time: Seconds = 3600.0
    named_counters: tuple[Word, ...] = ()
    name_pattern: Annotated[Word, AfterValidator(_usable_pattern)] = "{pool_name}_{id}_{datetime}"

    cmd_new: ShellText
    cmd_delete: ShellText
    cmd_livecheck: OptionalHook = None
    cmd_release: OptionalHook = None
    cmd_list: OptionalHook = None
    livecheck_period: Seconds = 600.0
    livecheck_attempts: Count = 3

    # The rest are Trueup's own.
    cmd_new_timeout: Deadline = 3600.0
    cmd_delete_timeout: Deadline = 600.0
    cmd_livecheck_timeout: Deadline = 120.0
    cmd_release_timeout: Deadline = 600.0
    cmd_list_timeout: Deadline = 120.0
    list_period: Deadline = 1800.0
    delete_tries: Count = 3
    ignore_delete_exit_code: bool = False


def hooks_place(catalog: Catalog, folder: Path) -> Scope:
    return dict(catalog.driver(MACHINE_TYPE).scope(folder))


def definition_of(pools: Mapping[str, PoolSettings], place: Scope) -> Definition:
    return Definition({name: pool_resource(name, pool, place) for name, pool in pools.items()})


def pool_resource(name: str, pool: PoolSettings, place: Scope) -> Resource:
    properties = pool.model_dump(mode="json", include=set(PoolSpec.model_fields))
    properties |= {"elastic": False, "member": pool_member_data(_member(pool, place))}
    if pool.cmd_release:
        run = _about_machine(pool, pool.cmd_release)
        properties["release"] = {"run": run, "timeout": pool.cmd_release_timeout}
    if pool.cmd_list:
        properties["unknown"] = {
            "list": about_pool(pool.cmd_list),
            "delete": about_pool(pool.cmd_delete),
            "every": pool.list_period,
            "timeout": pool.cmd_list_timeout,
        }
    return placed_pool(Resource(name, POOL_TYPE, properties), lambda _: place, place)


def _member(pool: PoolSettings, place: Scope) -> Resource:
    period, health = pool.livecheck_period or _PERIOD_FOR_ZERO, None
    patience = _MOST_PATIENCE
    if pool.cmd_livecheck:
        health = Health(
            run=_about_machine(pool, pool.cmd_livecheck),
            every=period,
            grace=period * max(pool.livecheck_attempts - 1, 0),
            timeout=pool.cmd_livecheck_timeout,
        )
        patience = min(max(period * pool.livecheck_attempts, _LEAST_PATIENCE), patience)
    hooks = pool.model_dump(include=set(MachineSpec.model_fields)) | {"folder": place["folder"]}
    return Resource("", MACHINE_TYPE, hooks, timeout=patience, care=Care(health=health))


def _about_machine(pool: PoolSettings, hook: str) -> str:
    return about_machine(hook, filter(is_counter_name, pool.named_counters))
