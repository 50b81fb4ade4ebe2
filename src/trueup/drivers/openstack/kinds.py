"""The services' collections."""

from __future__ import annotations

from dataclasses import dataclass

from trueup.drivers.openstack.connection import CINDER, GLANCE, NEUTRON, NOVA, Service


@dataclass(frozen=True, slots=True)
class Kind:
    service: Service
    path: str
    # The key of one object in a request or reply.
    key: str
    # Its plain list has only ids and names.
    detail: bool = False
    irregular_plural: str = ""

    @property
    def plural(self) -> str:
        return self.irregular_plural or f"{self.key}s"

    @property
    def noun(self) -> str:
        return self.key.replace("_", " ")


FLAVORS = Kind(NOVA, "flavors", "flavor")
KEY_PAIRS = Kind(NOVA, "os-keypairs", "keypair")
SERVERS = Kind(NOVA, "servers", "server", detail=True)
SERVER_GROUPS = Kind(NOVA, "os-server-groups", "server_group")

IMAGES = Kind(GLANCE, "images", "image")

ADDRESS_SCOPES = Kind(NEUTRON, "address-scopes", "address_scope")
FLOATING_IPS = Kind(NEUTRON, "floatingips", "floatingip")
NETWORKS = Kind(NEUTRON, "networks", "network")
PORTS = Kind(NEUTRON, "ports", "port")
QOS_POLICIES = Kind(NEUTRON, "qos/policies", "policy", irregular_plural="policies")
ROUTERS = Kind(NEUTRON, "routers", "router")
RULES = Kind(NEUTRON, "security-group-rules", "security_group_rule")
SECURITY_GROUPS = Kind(NEUTRON, "security-groups", "security_group")
SEGMENTS = Kind(NEUTRON, "segments", "segment")
SUBNETS = Kind(NEUTRON, "subnets", "subnet")
SUBNET_POOLS = Kind(NEUTRON, "subnetpools", "subnetpool")

BACKUPS = Kind(CINDER, "backups", "backup", detail=True)
MESSAGES = Kind(CINDER, "messages", "message")
SNAPSHOTS = Kind(CINDER, "snapshots", "snapshot")
VOLUMES = Kind(CINDER, "volumes", "volume", detail=True)
VOLUME_TYPES = Kind(CINDER, "types", "volume_type")

# Those that a stack can make, and that others name.
OF_STACKS = (NETWORKS, PORTS, ROUTERS, SECURITY_GROUPS, SERVER_GROUPS, SERVERS, SUBNETS, VOLUMES)
