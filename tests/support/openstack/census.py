"""Everything in a project, by asking the cloud, and the removal of it."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.openstack.client import ApiError, eventually

KINDS = {  # kind: (service, path, the reply's key)
    "servers": ("compute", "/servers/detail", "servers"),
    "key_pairs": ("compute", "/os-keypairs", "keypairs"),
    "server_groups": ("compute", "/os-server-groups", "server_groups"),
    "networks": ("network", "/networks", "networks"),
    "subnets": ("network", "/subnets", "subnets"),
    "ports": ("network", "/ports", "ports"),
    "routers": ("network", "/routers", "routers"),
    "security_groups": ("network", "/security-groups", "security_groups"),
    "rules": ("network", "/security-group-rules", "security_group_rules"),
    "floating_ips": ("network", "/floatingips", "floatingips"),
    "volumes": ("volumev3", "/volumes/detail", "volumes"),
    "backups": ("volumev3", "/backups/detail", "backups"),
    "attachments": ("volumev3", "/attachments/detail", "attachments"),
}


class Census:
    """An attribute for each of KINDS, with a list of objects as the API describes them."""

    def __init__(self, found):
        self._found = found
        vars(self).update(found)

    def counts(self):
        """How many there are of each kind that has any."""
        return {kind: len(found) for kind, found in self._found.items() if found}

    def ids(self):
        return {each["id"] for found in self._found.values() for each in found}

    def __repr__(self):
        lines = [
            f"{kind} {each['id']} {each.get('name', '')} {each.get('status', '')}"
            for kind, found in self._found.items()
            for each in found
        ]
        return "\n".join(lines) or "nothing"


def listing(api, kind):
    service, path, key = KINDS[kind]
    query = f"?project_id={api.project_id}" if service == "network" else ""
    found = api("GET", service, path + query)[key]
    if kind == "key_pairs":
        return [each["keypair"] | {"id": each["keypair"]["name"]} for each in found]
    # Nova lists a server as DELETED for a moment, after it has let go of everything.
    return [each for each in found if each.get("status") != "DELETED"]


def take_census(api, ignored=(), kinds=KINDS):
    """All but the `ignored` ids and the security group that Neutron gives every project."""
    with ThreadPoolExecutor(4) as pool:
        found = dict(zip(kinds, pool.map(lambda kind: listing(api, kind), kinds), strict=True))
    given = set(ignored)
    for group in found.get("security_groups", ()):
        if group["name"] == "default":
            given.add(group["id"])
            # A rule that somebody added has a description, if only an empty one.
            given.update(r["id"] for r in group["security_group_rules"] if r["description"] is None)
    return Census({kind: [o for o in found[kind] if o["id"] not in given] for kind in kinds})


def empty(api, admin):
    """Delete everything in the project of `api`."""

    def cleared(*kinds):
        left = [(kind, each) for kind in kinds for each in listing(api, kind)]
        for kind, each in left:
            try:
                _delete(api, kind, each)
            except ApiError as error:
                if error.status not in (400, 404, 409):  # busy, or gone meanwhile
                    raise
        return not left

    for stage in (
        ("servers", "key_pairs", "server_groups", "floating_ips"),
        ("attachments", "backups", "volumes"),
        ("ports", "routers", "networks"),
    ):
        eventually(f"the deletion of {', '.join(stage)}", lambda stage=stage: cleared(*stage))
    # Only an administrator may delete the default group.
    path = f"/security-groups?project_id={api.project_id}&fields=id"
    for group in admin("GET", "network", path)["security_groups"]:
        admin.discard("network", f"/security-groups/{group['id']}")


def _delete(api, kind, found):
    service, path, _ = KINDS[kind]
    path = f"{path.removesuffix('/detail')}/{found['id']}"
    if kind == "ports" and found["device_owner"] == "network:router_interface":
        router = f"/routers/{found['device_id']}"
        api("PUT", service, router, {"router": {"routes": []}})
        api("PUT", service, f"{router}/remove_router_interface", {"port_id": found["id"]})
    elif found.get("OS-EXT-STS:task_state") != "deleting":
        api("DELETE", service, path + ("?cascade=true" if kind == "volumes" else ""))
