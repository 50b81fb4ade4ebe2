"""Sorts what AWS and its SDK raise into the engine's error classes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from trueup.model.errors import DriverError, ErrorClass

_CODES = {
    ErrorClass.THROTTLED: """
        EC2ThrottledException PriorRequestNotComplete RequestLimitExceeded
        RequestResourceCountExceeded RequestThrottled RequestThrottledException
        SnapshotCreationPerVolumeRateExceeded ThrottledException Throttling ThrottlingException
        TooManyRequestsException
    """,
    ErrorClass.CAPACITY: """
        InsufficientFreeAddressesInSubnet MaxSpotInstanceCountExceeded ReservationCapacityExceeded
        UnfulfillableCapacity
    """,
    ErrorClass.CREDENTIALS: """
        AccessDenied AccessDeniedException AuthFailure Blocked ExpiredToken ExpiredTokenException
        IncompleteSignature InvalidClientTokenId InvalidSignatureException
        MissingAuthenticationToken OptInRequired PendingVerification RequestExpired
        SignatureDoesNotMatch UnauthorizedOperation UnrecognizedClientException
    """,
    ErrorClass.CONFLICT: """
        ConcurrentTagAccess DependencyViolation IncorrectInstanceState IncorrectModificationState
        IncorrectState InvalidGroup.InUse InvalidIPAddress.InUse InvalidNetworkInterface.InUse
        InvalidState VolumeInUse
    """,
    # Only what a stack can make, and so may not be visible yet. An unknown image or snapshot is a
    # mistake that no waiting mends.
    ErrorClass.GONE: """
        Gateway.NotAttached InvalidAddress.NotFound InvalidAddressID.NotFound
        InvalidAllocationID.NotFound InvalidAssociationID.NotFound InvalidAttachment.NotFound
        InvalidAttachmentID.NotFound InvalidGatewayID.NotFound InvalidGroup.NotFound
        InvalidInstanceID.NotFound InvalidInternetGatewayID.NotFound InvalidKeyPair.NotFound
        InvalidNetworkInterfaceID.NotFound InvalidPermission.NotFound InvalidRoute.NotFound
        InvalidRouteTableID.NotFound InvalidSecurityGroupID.NotFound
        InvalidSecurityGroupRuleId.NotFound InvalidSubnetID.NotFound InvalidVolume.NotFound
        InvalidVpcID.NotFound
    """,
    ErrorClass.TRANSIENT: """
        InternalError InternalFailure RequestTimeout RequestTimeoutException ServiceUnavailable
        Unavailable
    """,
    # Limits on one request or object, which freeing other objects does not lift.
    ErrorClass.PERMANENT: """
        AttachmentLimitExceeded FilterLimitExceeded PrivateIpAddressLimitExceeded
        SecurityGroupsPerInstanceLimitExceeded SecurityGroupsPerInterfaceLimitExceeded
        TagLimitExceeded
    """,
}
_CLASS_OF = {code.lower(): kind for kind, codes in _CODES.items() for code in codes.split()}


class AwsError(DriverError):
    """An error that AWS answered with."""

    def __init__(
        self, kind: ErrorClass, message: str, code: str, *, in_doubt: bool | None = None
    ) -> None:
        super().__init__(kind, message, in_doubt=in_doubt)
        self.code = code


def class_of(code: str, status: int) -> ErrorClass:
    if known := _CLASS_OF.get(code.lower()):
        return known
    if code.endswith("LimitExceeded") or (code.startswith("Insufficient") and "Capacity" in code):
        return ErrorClass.CAPACITY
    if status == 429:
        return ErrorClass.THROTTLED
    if status in (401, 403):
        return ErrorClass.CREDENTIALS
    return ErrorClass.TRANSIENT if status >= 500 or status == 408 else ErrorClass.PERMANENT


def translate(error: Exception, *, mutating: bool) -> DriverError | None:
    """The driver error for an SDK exception; None for one that is a bug."""
    from botocore import exceptions as sdk
    from botocore.parsers import ResponseParserError

    if isinstance(error, sdk.ClientError):
        return _refusal(error.response, error.operation_name, mutating)
    text = _one_line(str(error))
    if isinstance(error, sdk.NoCredentialsError):
        return DriverError(
            ErrorClass.CREDENTIALS,
            "no AWS credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        )
    never_sent = (sdk.EndpointConnectionError, sdk.ConnectTimeoutError, sdk.ProxyConnectionError)
    if isinstance(error, never_sent):
        return DriverError(ErrorClass.TRANSIENT, text, in_doubt=False)
    if isinstance(error, sdk.SSLError) and "CERTIFICATE_VERIFY_FAILED" in text:
        return DriverError(ErrorClass.CREDENTIALS, text)
    cut_short = (sdk.ConnectionError, sdk.HTTPClientError, sdk.IncompleteReadError)
    if isinstance(error, (*cut_short, ResponseParserError)):
        return DriverError(ErrorClass.TRANSIENT, text, in_doubt=mutating)
    if isinstance(error, sdk.ParamValidationError):
        return DriverError(ErrorClass.PERMANENT, text)
    # The SDK's other errors come before any request, from profiles, tokens and settings. It
    # reports credentials that are stale even after a refresh as a plain RuntimeError.
    if isinstance(error, sdk.BotoCoreError) or (
        isinstance(error, RuntimeError) and "credentials" in text
    ):
        return DriverError(ErrorClass.CREDENTIALS, f"AWS configuration: {text}")
    return None


def _refusal(reply: dict[str, dict[str, object]], operation: str, mutating: bool) -> AwsError:
    status = int(str(reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)))
    details = reply.get("Error", {})
    code = str(details.get("Code") or f"HTTP {status}")
    # A denial ends in a kilobyte that only sts:DecodeAuthorizationMessage can read.
    text = str(details.get("Message") or "").partition(" Encoded authorization failure")[0]
    kind = class_of(code, status)
    if code == "InvalidParameterValue" and "Invalid IAM Instance Profile" in text:
        # One that was made a moment ago takes a while to reach EC2.
        kind = ErrorClass.GONE
    # A mismatch says that the token was used before, so its object may well exist.
    in_doubt = mutating and (kind is ErrorClass.TRANSIENT or code == "IdempotentParameterMismatch")
    return AwsError(kind, _one_line(f"{operation}: {code}: {text}"), code, in_doubt=in_doubt)


def _one_line(text: str) -> str:
    return " ".join(text.split()).rstrip(":")[:600]


@contextmanager
def meaning(kind: ErrorClass, code: str, *, saying: str = "") -> Iterator[None]:
    """Give a code another class, for a call in which it means something else than usual."""
    try:
        yield
    except AwsError as error:
        if error.code == code and saying in str(error):
            raise AwsError(kind, str(error), code) from error
        raise


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    try:
        yield
    except AwsError as error:
        if error.code not in codes:
            raise
