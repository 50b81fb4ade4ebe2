"""Stack files written from Python, and a stack to run them on."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import trueup
from tests.support.aws.knobs import IMAGES
from tests.support.proxy import PATIENCE

OLD_IMAGE, NEW_IMAGE, _ = IMAGES
UNKNOWN_IMAGE = "ami-0dddddddddddddddd"
ZONE = "us-east-1a"
SETTLE = "100ms"


def resource(kind, *, after=None, timeout=None, **properties):
    keys = {"Type": f"AWS::EC2::{kind}", "Properties": properties}
    return (
        keys | ({"DependsOn": after} if after else {}) | ({"timeout": timeout} if timeout else {})
    )


def ref(name):
    return {"Ref": name}


def attribute(name, key):
    return {"Fn::GetAtt": [name, key]}


def instance(image=OLD_IMAGE, **properties):
    """In the default VPC, unless the properties say otherwise."""
    if not {"SubnetId", "NetworkInterfaces"} & properties.keys():
        properties["AvailabilityZone"] = ZONE
    return resource("Instance", ImageId=image, InstanceType="t3.micro", **properties)


def volume(**properties):
    return resource("Volume", **{"AvailabilityZone": ZONE, "Size": 10} | properties)


def vpc(**properties):
    return resource("VPC", CidrBlock="10.0.0.0/16", **properties)


def network():
    """A VPC and a subnet, with no gateway."""
    subnet = resource("Subnet", VpcId=ref("Vpc"), CidrBlock="10.0.1.0/24", AvailabilityZone=ZONE)
    return {"Vpc": vpc(), "Subnet": subnet}


def machines(count):
    """What the census counts for so many plain instances."""
    return {"Instance": count, "InstanceInterface": count, "InstanceVolume": count}


def tags_of(description):
    return {tag["Key"]: tag["Value"] for tag in description.get("Tags", ())}


def until(condition):
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def changes(plan):
    assert plan.failures == ()
    return {action.resource: action.action for action in plan.actions}


class Stack:
    """Works on what was last written. `apply` and `destroy` must succeed; `try_apply` may fail."""

    name = "shop"

    def __init__(self, folder, state=None):
        self.file = folder / f"{self.name}.json"
        self._state = state

    def write(self, **resources):
        self.file.write_text(json.dumps({"Resources": resources}, indent=1))
        return self

    def plan(self):
        return trueup.plan(self.file, state=self._state)

    def try_apply(self, **options):
        options = {"yes": True, "timeout": PATIENCE} | options
        return trueup.apply(self.file, state=self._state, **options)

    def apply(self, **options):
        return _succeeded(self.try_apply(**options))

    @contextmanager
    def applying(self):
        """An apply on another thread, as a future."""
        with ThreadPoolExecutor(1) as pool:
            yield pool.submit(self.try_apply)

    def destroy(self):
        return _succeeded(
            trueup.destroy(self.name, allow_data_loss=True, timeout=PATIENCE, state=self._state)
        )

    def __getitem__(self, name):
        """The status of the incarnation that stands for a resource."""
        resources = trueup.status(self.name, state=self._state).resources
        return next(each for each in resources if each.name == name)


def _succeeded(result):
    assert result.ok, f"{result.verdict}\n" + "\n".join(map(str, result.unfinished))
    return result
