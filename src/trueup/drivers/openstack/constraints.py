"""Heat's custom constraints: that a parameter names an object of the cloud."""

from __future__ import annotations

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api, BadName
from trueup.drivers.openstack.connection import Cloud

_KINDS = {
    "cinder.backup": kinds.BACKUPS,
    "cinder.snapshot": kinds.SNAPSHOTS,
    "cinder.volume": kinds.VOLUMES,
    "cinder.vtype": kinds.VOLUME_TYPES,
    "glance.image": kinds.IMAGES,
    "neutron.address_scope": kinds.ADDRESS_SCOPES,
    "neutron.network": kinds.NETWORKS,
    "neutron.port": kinds.PORTS,
    "neutron.qos_policy": kinds.QOS_POLICIES,
    "neutron.router": kinds.ROUTERS,
    "neutron.security_group": kinds.SECURITY_GROUPS,
    "neutron.segment": kinds.SEGMENTS,
    "neutron.subnet": kinds.SUBNETS,
    "neutron.subnetpool": kinds.SUBNET_POOLS,
    "nova.flavor": kinds.FLAVORS,
    "nova.network": kinds.NETWORKS,
    "nova.server": kinds.SERVERS,
}


def objection(cloud: Cloud, name: str, value: str) -> str | None:
    # Templates use an empty value for "none", whatever the constraint.
    if not value or name not in (*_KINDS, "nova.keypair"):
        return None
    api = Api(cloud, cloud.scope())
    if name == "nova.keypair":
        return None if api.get(kinds.KEY_PAIRS, value) else f"there is no key pair '{value}'"
    try:
        api.one(_KINDS[name], value)
    except BadName as error:
        return str(error)
    return None
