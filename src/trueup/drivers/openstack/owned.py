"""What a sweep of orphans has to know of an object: its age, and its ties to others."""

from __future__ import annotations

from datetime import UTC, datetime

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.kinds import Kind
from trueup.drivers.paths import gather
from trueup.model.driver import Found, Owned

_USES = {
    kinds.SERVERS: ("key_name", "os-extended-volumes:volumes_attached.id"),
    kinds.PORTS: ("network_id", "fixed_ips.subnet_id", "security_groups"),
    kinds.SUBNETS: ("network_id",),
    kinds.ROUTERS: ("external_gateway_info.network_id",),
    kinds.FLOATING_IPS: ("router_id", "floating_network_id"),
    kinds.SECURITY_GROUPS: ("security_group_rules.remote_group_id",),
    kinds.RULES: ("security_group_id", "remote_group_id"),
}
# OpenStack deletes most of these without a word, in use or not.
_SERVES = {
    kinds.PORTS: ("device_id",),
    kinds.NETWORKS: ("subnets",),
    kinds.FLOATING_IPS: ("port_id",),
    kinds.RULES: ("security_group_id",),
    kinds.VOLUMES: ("attachments.server_id",),
    kinds.SERVER_GROUPS: ("members",),
}


def as_owned(kind: Kind, found: Found, mark: marker.Marker) -> Owned:
    raw = found.raw
    return Owned(
        found.id,
        mark.uid,
        store=mark.store,
        name=marker.strip(raw.get("name")) or None,
        created=_time(raw.get("created_at") or raw.get("created")),
        going=found.going,
        uses=gather(raw, _USES.get(kind, ())),
        serves=gather(raw, _SERVES.get(kind, ())),
    )


def _time(text: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    # Cinder leaves out the zone.
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
