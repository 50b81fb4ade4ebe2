"""Trueup::Pool: a record of the settings by which a daemon keeps and lends machines."""

from __future__ import annotations

from trueup.drivers.heat.base import RecordDriver
from trueup.model.pools import PoolSpec


class PoolDriver(RecordDriver[PoolSpec]):
    """Keeps machines ready, and lends them out by ticket."""

    spec_type = PoolSpec
    in_place = tuple(PoolSpec.model_fields)
    pinning = ("member",)
    verbatim = ("tags", "tags_on_demand", "release", "unknown", "name_pattern", "named_counters")
