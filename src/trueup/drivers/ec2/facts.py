"""What a CloudFormation template can ask of the account."""

from __future__ import annotations

from trueup.drivers.ec2.connection import Aws
from trueup.model.driver import Shared
from trueup.model.errors import DriverError, ErrorClass


class Facts:
    """Implements `AwsFacts` over the drivers' own connection."""

    def __init__(self, shared: Shared) -> None:
        self._aws = shared.get(Aws)
        self._zones: dict[str, list[str]] = {}

    def region(self) -> str:
        return self._aws.region()

    def account(self) -> str:
        return self._aws.account(self.region())

    def zones(self, region: str) -> list[str]:
        region = region or self.region()
        if region not in self._zones:
            reply = self._aws.read("ec2", region, "describe_availability_zones")
            # Local Zones sort among the others, so opting in to one would shift every Fn::Select.
            # An impaired zone stays in the list for the same reason.
            self._zones[region] = sorted(
                zone["ZoneName"]
                for zone in reply["AvailabilityZones"]
                if zone.get("ZoneType", "availability-zone") == "availability-zone"
            )
        return list(self._zones[region])

    def ssm_parameter(self, name: str) -> str:
        parameter = self._aws.read("ssm", self.region(), "get_parameter", Name=name)["Parameter"]
        if parameter["Type"] == "SecureString":
            message = f"SSM parameter {name} is a SecureString, which a template cannot read"
            raise DriverError(ErrorClass.PERMANENT, message)
        return str(parameter["Value"])
