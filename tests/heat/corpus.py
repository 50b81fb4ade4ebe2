"""Templates that others wrote for Heat, and what each needs in order to run on the lab."""

from pathlib import Path

import pytest
import yaml

from tests.support.openstack.client import eventually

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared" / "corpus" / "heat-templates" / "hot"
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"

needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="no corpus of Heat templates beside the checkout"
)


def templates():
    """By file name."""
    paths = sorted(CORPUS.rglob("*.yaml"))
    return {path.name: path for path in paths if "heat_template_version" in path.read_text()}


def types_in(path):
    """The types that a template names, through groups and nested templates."""
    found = set()
    for resource in yaml.safe_load(path.read_text())["resources"].values():
        member = (resource.get("properties") or {}).get("resource_def")
        for name in (resource["type"], *([member["type"]] if member else ())):
            found |= types_in(path.parent / name) if name.endswith(".yaml") else {name}
    return found


def prepare(project, path):
    """Make what the template takes for granted, and give its parameters."""
    declared = yaml.safe_load(path.read_text()).get("parameters", {})
    api = project.api
    values = {
        **dict.fromkeys(("image", "image_id"), "lab-image-1"),
        **dict.fromkeys(("flavor", "instance_type"), "m1.tiny"),
        **dict.fromkeys(("public_net", "public_net_id"), "public"),
        "key_name": "key",
        "admin_pass": "Sesame1",
        "private_net_name": "inside",
        "private_net_cidr": "10.201.0.0/24",
        "private_net_gateway": "10.201.0.1",
        "private_net_pool_start": "10.201.0.10",
        "private_net_pool_end": "10.201.0.99",
        "lengths": "4,5",
        "index": 1,
    }
    given_server = declared.keys() & {"instance_id", "external_server_id"}
    if "key_name" in declared:
        api(
            "POST",
            "compute",
            "/os-keypairs",
            {"keypair": {"name": "key", "public_key": PUBLIC_KEY}},
        )
    if given_server or ("key_name" in declared and "private_net_name" not in declared):
        network = project.private_network(routed="private_net_id" in declared)
        values |= {"private_net_id": network["id"], "private_subnet_id": network["subnets"][0]}
        values |= {name: _boot(api, network) for name in given_server}
    return {name: value for name, value in values.items() if name in declared}


def _boot(api, network):
    (image,) = api("GET", "image", "/images?name=lab-image-1")["images"]
    flavors = api("GET", "compute", "/flavors")["flavors"]
    server = api.create(
        "compute",
        "server",
        name="given",
        imageRef=image["id"],
        flavorRef=next(each["id"] for each in flavors if each["name"] == "m1.tiny"),
        networks=[{"uuid": network["id"]}],
    )
    path = f"/servers/{server['id']}"
    eventually("a boot", lambda: api("GET", "compute", path)["server"]["status"] == "ACTIVE")
    return server["id"]
