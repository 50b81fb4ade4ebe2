"""What a fresh cloud holds, and the proof that it works."""

from .api import Api
from .processes import program, run, wait_for
from .settings import PASSWORD, REGION, URL

CATALOG = [  # name, type, path
    ("keystone", "identity", "/v3"),
    ("glance", "image", ""),
    ("placement", "placement", ""),
    ("nova", "compute", "/v2.1"),
    ("neutron", "network", ""),
    ("cinder", "volumev3", "/v3/%(project_id)s"),
    ("heat", "orchestration", "/v1/%(project_id)s"),
]
FLAVORS = [("m1.tiny", 1, 512, 1), ("m1.small", 1, 2048, 20), ("m1.medium", 2, 4096, 40)]
IMAGES = ["lab-image-1", "lab-image-2"]


def fill_keystone():
    api = Api("admin")

    def ensure(kind, **fields):
        return api.ensure("keystone", "/v3", kind, **fields)

    def grant(scope, user, *roles):
        for role in roles:
            api("PUT", "keystone", f"/v3/{scope}/users/{user}/roles/{ensure('role', name=role)}")

    for name, roles in (("service", ["admin", "service"]), ("demo", ["member"])):
        project = ensure("project", name=name, domain_id="default")
        grant(f"projects/{project}", ensure("user", name=name, password=PASSWORD), *roles)
    domain = ensure("domain", name="heat")
    grant(
        f"domains/{domain}",
        ensure("user", name="heat-admin", password=PASSWORD, domain_id=domain),
        "admin",
    )
    ensure("role", name="heat_stack_user")
    for name, kind, path in CATALOG:
        service = ensure("service", name=name, type=kind)
        for side in ("public", "internal"):
            ensure(
                "endpoint",
                match=("service_id", "interface"),
                service_id=service,
                interface=side,
                region_id=REGION,
                url=URL[name] + path,
            )


def fill_cloud():
    admin, demo = Api("admin"), Api("demo")
    for name, vcpus, ram, disk in FLAVORS:
        admin.ensure("nova", "/v2.1", "flavor", name=name, vcpus=vcpus, ram=ram, disk=disk)
    for name in IMAGES:
        found = admin("GET", "glance", f"/v2/images?name={name}")["images"]
        image = (
            found[0]
            if found
            else admin(
                "POST",
                "glance",
                "/v2/images",
                {
                    "name": name,
                    "disk_format": "raw",
                    "container_format": "bare",
                    "visibility": "public",
                },
            )
        )
        if image["status"] == "queued":
            admin("PUT", "glance", image["file"], name.encode().ljust(1024, b"\0"))

    def ensure(api, kind, **fields):
        return api.ensure("neutron", "/v2.0", kind, **fields)

    public = ensure(
        admin,
        "network",
        name="public",
        **{
            "router:external": True,
            "provider:network_type": "flat",
            "provider:physical_network": "public",
        },
    )
    ensure(
        admin,
        "subnet",
        name="public-subnet",
        network_id=public,
        ip_version=4,
        cidr="198.18.0.0/22",
        enable_dhcp=False,
    )
    private = ensure(demo, "network", name="private")
    subnet = ensure(
        demo,
        "subnet",
        name="private-subnet",
        network_id=private,
        ip_version=4,
        cidr="10.200.0.0/22",
    )
    router = ensure(demo, "router", name="router", external_gateway_info={"network_id": public})
    if not demo("GET", "neutron", f"/v2.0/ports?device_id={router}&network_id={private}")["ports"]:
        demo(
            "PUT", "neutron", f"/v2.0/routers/{router}/add_router_interface", {"subnet_id": subnet}
        )
    wait_for(
        "the hypervisor",
        lambda: admin("GET", "placement", "/resource_providers")["resource_providers"],
    )
    run("setup-nova-manage", program("nova-manage", "cell_v2", "discover_hosts"))


def prove(api, service, prefix, kind, ready, **fields):
    """Create an object, see it reach the `ready` status, and delete it again."""
    collection = f"{prefix}/{kind}s"

    def attempt():
        made = api("POST", service, collection, {kind: dict(fields, name="lab-check")})[kind]["id"]

        def settled():
            status = api("GET", service, f"{collection}/{made}")[kind]["status"].lower()
            return status in (ready, "error") and status

        status = wait_for(f"a {kind} to be {ready}", settled)
        api("DELETE", service, f"{collection}/{made}")
        wait_for(
            f"a {kind} to be deleted",
            lambda: all(
                found["id"] != made for found in api("GET", service, collection)[kind + "s"]
            ),
        )
        return status == ready  # an error is normal while a backend is still starting

    wait_for(f"a {kind} that works", attempt, 120)


def check(heat):
    api = Api("admin")  # not in the demo project, whose listings stay clean
    prove(
        api,
        "nova",
        "/v2.1",
        "server",
        "active",
        flavorRef=api("GET", "nova", "/v2.1/flavors?sort_key=memory_mb")["flavors"][0]["id"],
        imageRef=api("GET", "glance", f"/v2/images?name={IMAGES[0]}")["images"][0]["id"],
        networks=[
            {"uuid": api("GET", "neutron", "/v2.0/networks?name=public")["networks"][0]["id"]}
        ],
    )
    prove(api, "cinder", f"/v3/{api.project}", "volume", "available", size=1)
    if heat:
        api("GET", "heat", f"/v1/{api.project}/stacks")  # answered by the engine
