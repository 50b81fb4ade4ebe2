"""A stack in a project of the lab, and the parts that test templates are made of."""

import json

import trueup

# Long enough for a request that the proxy has delivered to show in a listing.
SETTLE = "2s"
# A bound on a run that is stuck, generous since the lab may be short of processors.
TIMEOUT = 600


class Stack:
    """It has a store of its own, so it can outlive one test."""

    def __init__(self, folder, name="demo", suffix=".yaml"):
        self.name = name
        self.file = folder / f"{name}{suffix}"
        self.state = folder / f"{name}-state"

    def write(self, **resources):
        self.write_document({"heat_template_version": "2018-08-31", "resources": resources})

    def write_document(self, document):
        self.file.write_text(json.dumps(document, indent=2))

    def apply(self):
        return trueup.apply(self.file, yes=True, timeout=TIMEOUT, state=self.state)

    def destroy(self):
        return trueup.destroy(self.name, allow_data_loss=True, timeout=TIMEOUT, state=self.state)

    def plan(self):
        return trueup.plan(self.file, state=self.state)

    def status(self):
        return trueup.status(self.name, state=self.state)

    def phases(self, name):
        return [each.phase for each in self.status().resources if each.name == name]

    def arguments(self, verb):
        """What does the same as `apply` or `destroy` on the command line."""
        subject = [self.name, "--allow-data-loss"] if verb == "destroy" else [self.file]
        return [verb, *subject, "--yes", "--timeout", TIMEOUT, "--state", self.state]

    def assert_settled(self):
        plan = self.plan()
        assert (plan.actions, plan.failures) == ((), ())

    def assert_destroys(self, project):
        succeeds(self.destroy())
        census = project.census()
        assert census.counts() == {}, f"left behind:\n{census}"
        assert self.status().resources == ()


def succeeds(result):
    assert result.ok, "\n".join([result.verdict, *map(str, result.unfinished)])
    return result


def ref(name):
    return {"get_resource": name}


def resource(type_name, **properties):
    return {"type": f"OS::{type_name}", "properties": properties}


def port(address=None, **properties):
    if address:
        properties["fixed_ips"] = [{"ip_address": address}]
    return resource("Neutron::Port", network="private", **properties)


def floating_ip(on):
    return resource("Neutron::FloatingIP", floating_network="public", port_id=ref(on))


def server(*ports, **properties):
    """On the named port resources, or else on `private`. A property of None is left out."""
    usual = {
        "image": "lab-image-1",
        "flavor": "m1.tiny",
        "flavor_update_policy": "REPLACE",
        "user_data_format": "RAW",
        "networks": [{"port": ref(name)} for name in ports] or [{"network": "private"}],
    }
    given = {k: v for k, v in (usual | properties).items() if v is not None}
    return resource("Nova::Server", **given)


def addresses_of(port):
    return [each["ip_address"] for each in port["fixed_ips"]]
