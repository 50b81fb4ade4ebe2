"""Finds the driver of a resource type: built in, or registered by entry point."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Collection, Mapping
from typing import Any

from trueup.drivers import ec2, heat, local, openstack, services
from trueup.model.driver import Driver, Shared
from trueup.model.errors import InputError, did_you_mean
from trueup.model.groups import GROUP_TYPE, MEMBER_TYPE
from trueup.model.pools import POOL_TYPE

ENTRY_POINT_GROUP = "trueup.drivers"
BUILT_IN: Mapping[str, str] = {
    **local.TYPES,
    GROUP_TYPE: "trueup.drivers.groups:GroupDriver",
    MEMBER_TYPE: "trueup.drivers.groups:MemberDriver",
    POOL_TYPE: "trueup.drivers.pools:PoolDriver",
    **services.TYPES,
    **ec2.TYPES,
    **openstack.TYPES,
    **heat.TYPES,
}


class DriverCatalog:
    """Imports a driver only when its type is first asked for."""

    def __init__(self, extra: Mapping[str, Driver[Any]] | None = None) -> None:
        self.shared = Shared()
        self._drivers = dict(extra or {})

    def names(self) -> Collection[str]:
        return sorted({*BUILT_IN, *self._installed, *self._drivers})

    def driver(self, type_name: str) -> Driver[Any]:
        if type_name not in self._drivers:
            self._drivers[type_name] = self._load(type_name)
        return self._drivers[type_name]

    def _load(self, type_name: str) -> Driver[Any]:
        path = {**BUILT_IN, **services.INNER_TYPES}.get(type_name) or self._installed.get(type_name)
        if path is None:
            hint = did_you_mean(type_name, self.names())
            raise InputError(f"unsupported resource type '{type_name}'{hint}")
        try:
            driver = pkgutil.resolve_name(path)(self.shared)
        except Exception as error:
            raise InputError(f"the driver of {type_name} ({path}) did not load: {error}") from error
        if not isinstance(driver, Driver):
            raise InputError(f"the driver of {type_name} ({path}) is not a trueup.driver.Driver")
        return driver

    @functools.cached_property
    def _installed(self) -> Mapping[str, str]:
        # Scanning the installed packages is slow, and most stacks never need it.
        from importlib.metadata import entry_points

        return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
