"""Trueup::Service, and the scripts that it runs on each node."""

from trueup.model.services import INSTANCE_TYPE, SERVICE_TYPE

TYPES = {SERVICE_TYPE: "trueup.drivers.services.service:ServiceDriver"}
# Not for stack files.
INNER_TYPES = {INSTANCE_TYPE: "trueup.drivers.services.instance:InstanceDriver"}
