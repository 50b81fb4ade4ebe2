"""A project and a user of one's own on the lab, reached through a fault proxy."""

import contextlib
import functools
import json
import os
import tempfile
import uuid
from pathlib import Path

from tests.support.openstack.census import KINDS, empty, take_census
from tests.support.openstack.client import Client
from tests.support.openstack.dialect import Dialect
from tests.support.openstack.gateway import Gateway
from tests.support.proxy import FaultProxy

PASSWORD = "secret-of-the-test-user"
REGION = "RegionOne"


class Project:
    """A context manager that deletes the project, and all in it, on the way out.

    `proxy` is the fault proxy. `environment` selects the cloud through `clouds_yaml`, and
    `variables` does so with no file; both lead through the proxy. `api` (the project's user),
    `admin` and `connection` (openstacksdk) go around it.
    """

    def __init__(self, admin):
        self.admin = admin
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self._given = set()

    def __enter__(self):
        with contextlib.ExitStack() as self._undo:
            self._enrol()
            self._open_proxy()
            self._describe(Path(self._undo.enter_context(tempfile.TemporaryDirectory())))
            self._undo = self._undo.pop_all()
        return self

    def __exit__(self, *_):
        self._undo.close()

    def child_environment(self):
        """The environment for a process that is to see this cloud and no other."""
        return {k: v for k, v in os.environ.items() if not k.startswith("OS_")} | self.environment

    @functools.cached_property
    def connection(self):
        import openstack

        auth = self._auth | {"auth_url": self.admin.auth_url}
        connection = openstack.connect(
            auth=auth, region_name=REGION, load_yaml_config=False, load_envvars=False
        )
        self._undo.callback(connection.close)
        return connection

    def census(self, *kinds):
        """What the project holds, leaving out what `private_network` made. All kinds by default."""
        return take_census(self.api, self._given, kinds or KINDS)

    def private_network(self, routed=True):
        """Make `private` and `private-subnet`. A router takes seconds; floating IPs need one."""
        create = functools.partial(self.api.create, "network")
        network = create("network", name="private")
        subnet = create(
            "subnet",
            name="private-subnet",
            network_id=network["id"],
            ip_version=4,
            cidr="10.200.0.0/22",
        )
        self._given |= {network["id"], subnet["id"]}
        network["subnets"] = [subnet["id"]]
        if routed:
            self.route(network)
        return network

    def route(self, network):
        """Join a network to `public` by a router, which the census leaves out."""
        (public,) = self.api("GET", "network", "/networks?router:external=true")["networks"]
        gateway = {"network_id": public["id"]}
        router = self.api.create("network", "router", name="router", external_gateway_info=gateway)
        path = f"/routers/{router['id']}/add_router_interface"
        interface = self.api("PUT", "network", path, {"subnet_id": network["subnets"][0]})
        self._given |= {router["id"], interface["port_id"]}

    def unschedulable_flavor(self):
        """The name of a flavor, private to this project, that no host has room for."""
        size = {"vcpus": 1, "ram": 100_000_000, "disk": 1, "os-flavor-access:is_public": False}
        flavor = self.admin.create("compute", "flavor", name=f"huge-{self.name}", **size)
        path = f"/flavors/{flavor['id']}"
        self._undo.callback(self.admin.discard, "compute", path)
        self.admin("POST", "compute", f"{path}/action", {"addTenantAccess": {"tenant": self.id}})
        return flavor["name"]

    def delete_ports_on_detach(self):
        """From now on, behave like the Nova of 2014."""

        def quirk(request, reply):
            if (
                request.method == "DELETE"
                and "/os-interface/" in request.path
                and reply.status < 300
            ):
                self.api.discard("network", f"/ports/{request.path.rpartition('/')[2]}")

        self._gateway.quirks.append(quirk)

    def never_finish_booting(self):
        """From now on, the proxy says BUILD of servers that are ACTIVE."""

        def quirk(request, reply):
            if request.path.startswith("/compute/"):
                reply.body = reply.body.replace(b'"status": "ACTIVE"', b'"status": "BUILD"')

        self._gateway.quirks.append(quirk)

    def _enrol(self):
        admin = self.admin
        self.id = admin.create("identity", "project", name=self.name, domain_id="default")["id"]
        self._undo.callback(admin.discard, "identity", f"/projects/{self.id}")
        user = admin.create("identity", "user", name=self.name, password=PASSWORD)["id"]
        self._undo.callback(admin.discard, "identity", f"/users/{user}")
        (role,) = admin("GET", "identity", "/roles?name=member")["roles"]
        admin("PUT", "identity", f"/projects/{self.id}/users/{user}/roles/{role['id']}")
        self.api = Client(admin.auth_url, self.name, PASSWORD)
        self._undo.callback(empty, self.api, admin)

    def _open_proxy(self):
        self._gateway = gateway = Gateway(self.api.endpoints)
        self._undo.callback(gateway.close)
        self.proxy = self._undo.enter_context(FaultProxy(gateway.url, Dialect()))
        gateway.front = self.proxy.url

    def _describe(self, folder):
        self._auth = {
            "auth_url": f"{self.proxy.url}/identity/v3",
            "username": self.name,
            "password": PASSWORD,
            "project_name": self.name,
            "user_domain_name": "Default",
            "project_domain_name": "Default",
        }
        cloud = {"auth": self._auth, "region_name": REGION}
        self.clouds_yaml = folder / "clouds.yaml"
        self.clouds_yaml.write_text(json.dumps({"clouds": {"lab": cloud}}, indent=2))
        self.environment = {"OS_CLIENT_CONFIG_FILE": str(self.clouds_yaml), "OS_CLOUD": "lab"}
        settings = self._auth | {"region_name": REGION}
        self.variables = {f"OS_{name.upper()}": value for name, value in settings.items()}
