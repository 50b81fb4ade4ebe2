"""Describes a project and a stack's outputs without what chance decides: ids and addresses."""

import base64
import email
import ipaddress
import json
import re

from trueup.app.reading.status import outputs
from trueup.app.settings import Settings, surroundings

# What is compared of each kind. Ids stand for the description of what they name, so the kinds
# are in an order in which each refers only to earlier ones.
FIELDS = {
    "networks": ("name", "description", "admin_state_up", "shared", "port_security_enabled", "mtu"),
    "subnets": (
        *("name", "network_id", "cidr", "gateway_ip", "enable_dhcp", "allocation_pools"),
        *("dns_nameservers", "host_routes"),
    ),
    "routers": ("name", "admin_state_up", "external_gateway_info", "routes"),
    "security_groups": ("name", "description"),
    "rules": (
        *("security_group_id", "direction", "ethertype", "protocol", "port_range_min"),
        *("port_range_max", "remote_ip_prefix", "remote_group_id"),
    ),
    "servers": (
        *("name", "status", "flavor", "image", "key_name", "metadata", "tags", "config_drive"),
        "user_data",
    ),
    "ports": (
        *("network_id", "fixed_ips", "security_groups", "device_id", "device_owner"),
        *("admin_state_up", "port_security_enabled", "allowed_address_pairs"),
    ),
    "floating_ips": ("floating_network_id", "port_id", "router_id"),
    "volumes": ("name", "description", "size", "status", "bootable", "metadata"),
    "attachments": ("instance", "volume_id", "status"),
    "key_pairs": ("name",),
    "server_groups": ("name", "policy"),
}
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ADDRESS = re.compile(r"\b\d+\.\d+\.\d+\.\d+\b(?!/\d)")
_MARKER = re.compile(r" ?\[trueup:\S+\]")


def revealed_outputs(stack):
    with surroundings(Settings(None)) as around:
        return dict(outputs(around, stack, reveal=True))


class Likeness:
    """`written` is the text of the template and its parameters: what is in it was not by chance."""

    def __init__(self, project, written, *, with_user_data):
        self._written = written
        self._known = {}
        census = project.census()
        for server in census.servers if with_user_data else ():
            full = project.admin("GET", "compute", f"/servers/{server['id']}")["server"]
            server["user_data"] = _parts(full["OS-EXT-SRV-ATTR:user_data"])
        self.objects = {}
        for kind, fields in FIELDS.items():
            found = {each["id"]: self._describe(each, fields) for each in getattr(census, kind)}
            self._known |= found
            self.objects[kind] = sorted(found.values(), key=json.dumps)

    def _describe(self, found, fields):
        described = {field: self.of(found.get(field)) for field in fields}
        if described.get("name") and described["name"] not in self._written:
            described["name"] = "made up"
        if "description" in described:
            described["description"] = described["description"] or ""
        return described

    def of(self, value):
        if isinstance(value, dict):
            keys = [key for key in value if key != "links" and not key.startswith("trueup:")]
            return {self._text(key): self.of(value[key]) for key in sorted(keys, key=self._text)}
        if isinstance(value, list):
            return [self.of(item) for item in value if not str(item).startswith("trueup:")]
        if isinstance(value, str):
            return (
                self._known[value]
                if _ID.fullmatch(value) and value in self._known
                else self._text(value)
            )
        return value

    def _text(self, text):
        return _ADDRESS.sub(self._address, _ID.sub("an id", _MARKER.sub("", text)))

    def _address(self, found):
        if re.search(rf"{re.escape(found[0])}\b", self._written):
            return found[0]
        return f"in {ipaddress.ip_network(f'{found[0]}/22', strict=False)}"


def _parts(encoded):
    """User data, with no boundary if it is a MIME message."""
    text = base64.b64decode(encoded or "").decode()
    message = email.message_from_string(text)
    if not message.is_multipart():
        return text
    return [
        [part.get_content_type(), part.get_filename(), part.get_payload(decode=True).decode()]
        for part in message.get_payload()
    ]
