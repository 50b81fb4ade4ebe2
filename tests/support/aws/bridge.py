"""Calls moto's EC2 with boto3-shaped dictionaries, and translates those from and to the wire.

moto's own server spends most of a request on routing and on rediscovering attribute names. This
calls the same handlers directly, which also gives the strict layer plain data to work on.
"""

import base64
from datetime import datetime
from functools import cache
from xml.sax.saxutils import escape

from botocore import xform_name
from moto.core.exceptions import ServiceException
from moto.core.parse import EC2QueryParser
from moto.core.serialize import AttributePickerContext, XFormedAttributePicker
from moto.core.utils import get_service_model, get_value
from moto.ec2 import ec2_backends
from moto.ec2.models.amis import Ami
from moto.ec2.models.core import TaggedEC2Resource
from moto.ec2.models.instances import InstanceBackend
from moto.ec2.responses import EC2Response

from tests.support.aws.errors import AwsError
from tests.support.aws.knobs import DEFAULT_GATEWAY, IMAGES, ROOT_SIZE

MODEL = get_service_model("ec2")
_ABSENT = object()
_plans = {}


def _own_tags(resource):
    tags = resource.ec2_backend.tags.get(resource.id, {})
    return [{"key": key, "value": value} for key, value in tags.items()]


def _root_mapping(image):
    disk = {"SnapshotId": image.ebs_snapshot.id, "VolumeSize": ROOT_SIZE, "VolumeType": "gp2"}
    return [{"DeviceName": image.root_device_name, "Ebs": disk | {"DeleteOnTermination": True}}]


# moto scans every tag in the account for each object, which makes a listing quadratic.
TaggedEC2Resource.get_tags = _own_tags
# Telling EventBridge would import a dozen more services.
InstanceBackend._send_instance_state_change_notification = lambda *_: None
# moto describes every image with a 15 GiB root that outlives its instance, and launches neither.
Ami.block_device_mappings = property(_root_mapping)


class Moto:
    """One account's EC2 in one region."""

    def __init__(self, account, region):
        self.account = account
        self.region = region
        self.backend = ec2_backends[account][region]
        for image_id, root_device in IMAGES.items():
            self.add_image(image_id, root_device)
        self._open_default_vpc()

    def add_image(self, image_id, root_device="/dev/xvda"):
        if image_id in self.backend.amis:
            return
        image = Ami(
            self.backend,
            image_id,
            name=f"image-{image_id}",
            owner_id="137112412989",
            owner_alias="amazon",
            public=True,
            architecture="x86_64",
            virtualization_type="hvm",
            root_device_type="ebs",
            root_device_name=root_device,
        )
        self.backend.amis[image_id] = image
        image.ebs_snapshot.volume.size = ROOT_SIZE

    def _open_default_vpc(self):
        backend = self.backend
        gateway = backend.internet_gateways.pop(backend.create_internet_gateway().id)
        gateway.id, gateway.vpc = DEFAULT_GATEWAY, backend.default_vpc
        backend.internet_gateways[gateway.id] = gateway
        (main_table,) = backend.route_tables
        backend.create_route(main_table, "0.0.0.0/0", gateway_id=gateway.id)

    def call(self, action, params):
        handler = EC2Response()
        handler.current_account, handler.region = self.account, self.region
        handler.partition, handler.params = "aws", params
        handler.uri_match = handler.data = handler.querystring = {}
        method = getattr(handler, xform_name(action), None)
        if method is None:
            raise NotImplementedError(f"moto has no {action}")
        try:
            result = method().result
        except ServiceException as error:
            raise AwsError(error.code, str(error.message)) from None
        shape = operation(action).output_shape
        return plain(result, shape, shape.name) if shape and result is not None else {}


@cache
def operation(action):
    return MODEL.operation_model(action)


def parse(action, form):
    return EC2QueryParser(operation(action), map_type=dict).parse({"values": form})


def plain(value, shape, path):
    """Turn one of moto's objects into the dictionaries and lists that `shape` describes."""
    if shape.type_name == "list":
        return [plain(item, shape.member, f"{path}.{shape.member.name}") for item in value]
    if shape.type_name == "string":
        return str(value)
    if shape.type_name != "structure":
        return value
    result = {}
    for name, member, member_path, aliases, transform in _plan(value, shape, path):
        found = _first(value, aliases)
        if transform:
            found = transform(found)
        if found is not None:
            result[name] = plain(found, member, member_path)
    return result


def _first(value, aliases):
    is_mapping = isinstance(value, dict)
    for alias in aliases:
        if "." in alias:
            found = get_value(value, alias, _ABSENT)
        else:
            found = value.get(alias, _ABSENT) if is_mapping else getattr(value, alias, _ABSENT)
        if found is not _ABSENT:
            return found
    return None


def _plan(value, shape, path):
    # moto switches the key pairs' transformer per request, so their plan cannot be kept.
    if (path, type(value)) in _plans and shape.name != "KeyPairInfo":
        return _plans[path, type(value)]
    plan = _plans[path, type(value)] = []
    transformers = EC2Response.RESPONSE_KEY_PATH_TO_TRANSFORMER
    picker = XFormedAttributePicker()
    for name, member in shape.members.items():
        member.parent = shape
        context = AttributePickerContext(value, name, member, None, MODEL, path)
        aliases = list(dict.fromkeys(picker.get_possible_keys(context)))
        member_path = f"{path}.{name}"
        transform = next((t for end, t in transformers.items() if member_path.endswith(end)), None)
        plan.append((name, member, member_path, aliases, transform))
    return plan


def to_xml(action, result):
    shape = operation(action).output_shape
    body = _xml(result, shape) if shape else "<return>true</return>"
    return f"<{action}Response><requestId>0</requestId>{body}</{action}Response>".encode()


def _xml(value, shape):
    if shape.type_name == "structure":
        parts = []
        for name, item in value.items():
            if item is not None:
                member = shape.members[name]
                tag = member.serialization.get("name", name)
                parts.append(f"<{tag}>{_xml(item, member)}</{tag}>")
        return "".join(parts)
    if shape.type_name == "list":
        return "".join(f"<item>{_xml(item, shape.member)}</item>" for item in value)
    if shape.type_name == "boolean":
        return str(value).lower()
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return escape(str(value))
