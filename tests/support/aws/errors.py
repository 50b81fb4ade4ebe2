"""AWS's errors, to pass to `proxy.fail`, and the dialect that tells the proxy about AWS."""

import json
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from tests.support.wire import Reply

READ_PREFIXES = ("Describe", "Get", "List")


class AwsError(Exception):
    def __init__(self, code, message, status=400):
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status


THROTTLED = AwsError("RequestLimitExceeded", "Request limit exceeded.", 503)
EXPIRED = AwsError("RequestExpired", "Request has expired.")
BAD_CREDENTIALS = AwsError(
    "AuthFailure", "AWS was not able to validate the provided access credentials", 401
)
FORBIDDEN = AwsError(
    "UnauthorizedOperation", "You are not authorized to perform this operation.", 403
)
NO_CAPACITY = AwsError(
    "InsufficientInstanceCapacity",
    "We currently do not have sufficient capacity in the Availability Zone you requested.",
    500,
)
INTERNAL = AwsError("InternalError", "An internal error has occurred", 500)
UNAVAILABLE = AwsError("Unavailable", "The server is overloaded.", 503)

# STS and SSM have their own words for the same conditions.
_ELSEWHERE = {
    ("sts", THROTTLED): ("Throttling", 400),
    ("sts", EXPIRED): ("ExpiredToken", 403),
    ("sts", BAD_CREDENTIALS): ("InvalidClientTokenId", 403),
    ("ssm", THROTTLED): ("ThrottlingException", 400),
    ("ssm", EXPIRED): ("ExpiredTokenException", 400),
    ("ssm", BAD_CREDENTIALS): ("UnrecognizedClientException", 400),
}


def form(request):
    """The parameters of an EC2 or STS request as sent: {"Action": ..., "InstanceId.1": ...}."""
    return dict(parse_qsl(request.body.decode(), keep_blank_values=True))


def signed_for(request):
    """The access key, region and service in a request's signature."""
    scope = request.headers.get("authorization", "").partition("Credential=")[2].split("/")
    return (scope[0], scope[2], scope[3]) if len(scope) > 3 else (None, None, None)


class AwsDialect:
    throttled = THROTTLED

    @staticmethod
    def classify(request):
        target = request.headers.get("x-amz-target")
        action = target.rpartition(".")[2] if target else form(request).get("Action", "")
        return action, not action.startswith(READ_PREFIXES)

    @staticmethod
    def refuse(request, error):
        service = signed_for(request)[2]
        code, status = _ELSEWHERE.get((service, error), (error.code, error.status))
        if service == "ssm":
            body = json.dumps({"__type": code, "message": error.message})
            return Reply(status, body.encode(), {"Content-Type": "application/x-amz-json-1.1"})
        detail = f"<Error><Code>{code}</Code><Message>{escape(error.message)}</Message></Error>"
        if service == "sts":
            body = f"<ErrorResponse>{detail}<RequestId>0</RequestId></ErrorResponse>"
        else:
            body = f"<Response><Errors>{detail}</Errors><RequestID>0</RequestID></Response>"
        return Reply(status, body.encode(), {"Content-Type": "text/xml"})
