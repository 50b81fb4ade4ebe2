"""Sorts OpenStack's refusals, and failures to reach it, into the engine's classes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from trueup.model.errors import DriverError, ErrorClass

# Neutron names its errors, and answers 409 to many that no wait will clear.
_NEUTRON_CAPACITY = {
    "OverQuota",
    "IpAddressGenerationFailure",
    "ExternalIpAddressExhausted",
    "NoNetworkAvailable",
}
_NEUTRON_PERMANENT = {
    "AddressPairAndPortSecurityRequired",
    "DuplicateSecurityGroupRuleInPost",
    "FlatNetworkInUse",
    "GatewayConflictWithAllocationPools",
    "IpAddressAlreadyAllocated",
    "IpAddressInUse",
    "MacAddressInUse",
    "OverlappingAllocationPools",
    "PortSecurityPortHasSecurityGroup",
    "SecurityGroupDefaultAlreadyExists",
    "SecurityGroupRuleExists",
    "VlanIdInUse",
}
# Nova and Cinder have only their wording, and answer 400 to much that a wait does clear.
_QUOTA = re.compile(
    r"quota exceeded|exceeds allowed|LimitExceeded|maximum number of|no more ip", re.I
)
_BUSY = re.compile(
    r"status must be|status is|must be available|already attached|still in use|already in use"
    # To a second confirmation, while the first is under way.
    r"|has not been resized",
    re.I,
)
_HOPELESS = re.compile(r"already exists|multiple possible networks|multiple .* matches", re.I)
# The keys of the services' own error replies. Cinder and Nova have one for each status.
_KEYSTONE, _NEUTRON, _NOT_FOUND = "error", "NeutronError", "itemNotFound"
_NEVER_CONNECTED = ("NewConnectionError", "NameResolutionError", "ConnectTimeoutError")


class Refusal(DriverError):
    """An error reply. `name` is the service's own word for it, if it gave one."""

    def __init__(
        self, kind: ErrorClass, message: str, status: int, name: str, *, in_doubt: bool
    ) -> None:
        super().__init__(kind, message, in_doubt=in_doubt)
        self.status = status
        self.name = name


def refusal(service: str, status: int, text: str, *, mutating: bool) -> Refusal:
    key, name, message = _read(text)
    kind = _classify(status, name, message)
    if kind is ErrorClass.GONE and key not in (_NEUTRON, _NOT_FOUND):
        # A load balancer's or gateway's own 404 says nothing about the object.
        kind = ErrorClass.TRANSIENT
    in_doubt = mutating and kind is ErrorClass.TRANSIENT
    message = f"{service} answered {status}: {message}"
    return Refusal(kind, message, status, name, in_doubt=in_doubt)


def translate(error: Exception, *, mutating: bool) -> DriverError | None:
    """What an exception from the SDK means; None if it is not one of the SDK's."""
    from keystoneauth1 import exceptions as auth
    from openstack.exceptions import SDKException
    from requests import RequestException

    if isinstance(error, auth.HttpError):
        # Replies of the other services are not raised, so this is about signing in.
        status = error.http_status
        kind = _classify(status, "", "")
        if kind is ErrorClass.GONE and _read(getattr(error.response, "text", ""))[0] != _KEYSTONE:
            # Keystone's own 404 is for an application credential that has been deleted.
            kind = ErrorClass.TRANSIENT
        elif kind not in (ErrorClass.TRANSIENT, ErrorClass.THROTTLED):
            kind = ErrorClass.CREDENTIALS
        return DriverError(kind, f"OpenStack sign-in failed: {error}", in_doubt=False)
    if isinstance(error, auth.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
        return DriverError(ErrorClass.CREDENTIALS, f"{error}; set OS_CACERT to the cloud's CA")
    if isinstance(error, auth.ConnectionError | auth.DiscoveryFailure | RequestException):
        sent = mutating and not any(sign in str(error) for sign in _NEVER_CONNECTED)
        return DriverError(ErrorClass.TRANSIENT, str(error), in_doubt=sent)
    if isinstance(error, auth.CatalogException):
        return DriverError(ErrorClass.PERMANENT, f"OpenStack's service catalog: {error}")
    if isinstance(error, auth.ClientException | SDKException):
        message = f"OpenStack configuration: {error}; set OS_CLOUD, or the OS_* variables"
        return DriverError(ErrorClass.CREDENTIALS, message)
    return None


@contextmanager
def unless_gone() -> Iterator[None]:
    """For a request whose purpose is served if its object no longer exists."""
    try:
        yield
    except DriverError as error:
        if error.kind is not ErrorClass.GONE:
            raise


def _read(text: str) -> tuple[str, str, str]:
    """The reply's one key, the name of the error, and its message."""
    try:
        ((key, detail),) = json.loads(text).items()
        if isinstance(detail, str):
            return key, key, detail
        return key, str(detail.get("type") or key), str(detail["message"])
    except (ValueError, AttributeError, KeyError):
        return "", "", " ".join(re.sub(r"<[^>]*>", " ", text).split())[:300] or "no reason given"


def _classify(status: int, name: str, message: str) -> ErrorClass:
    if status == HTTPStatus.UNAUTHORIZED:
        return ErrorClass.CREDENTIALS
    if status == HTTPStatus.NOT_IMPLEMENTED:
        # Nova's answer to what its hypervisor cannot do.
        return ErrorClass.PERMANENT
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT:
        return ErrorClass.TRANSIENT
    if status == HTTPStatus.TOO_MANY_REQUESTS or "rate-limited" in message:
        return ErrorClass.THROTTLED
    if status == HTTPStatus.NOT_FOUND:
        return ErrorClass.GONE
    if name in _NEUTRON_PERMANENT or _HOPELESS.search(message):
        return ErrorClass.PERMANENT
    if name in _NEUTRON_CAPACITY or _QUOTA.search(message):
        return ErrorClass.CAPACITY
    if status == HTTPStatus.CONFLICT or _BUSY.search(message):
        return ErrorClass.CONFLICT
    return ErrorClass.PERMANENT
