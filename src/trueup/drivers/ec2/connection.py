"""The SDK session, its clients, and the check that a call goes where the object was made."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from trueup.drivers.ec2.errors import translate
from trueup.model.driver import Scope
from trueup.model.errors import DriverError, ErrorClass, InputError

# An object, or a whole reply, as the SDK gives it.
Raw = dict[str, Any]

# AWS refuses more than 200 values in one request, counted over all of its filters.
FILTER_VALUES = 190
_AWS_DOMAINS = (
    *(".amazonaws.com", ".amazonaws.com.cn", ".amazonaws.eu"),
    *(".api.aws", ".amazonwebservices.com.cn", ".amazonwebservices.eu"),
)


class Aws:
    """The process's way into AWS. Drivers share one through `Shared`."""

    def __init__(self) -> None:
        # Clients are thread-safe, but the session that makes them is not.
        self._lock = threading.RLock()
        self._session: Any = None
        self._clients: dict[tuple[str, str], Any] = {}
        self._account: str | None = None

    def region(self) -> str:
        with self._lock, self._translated():
            region: str | None = self._open().get_config_variable("region")
            if not region:
                raise DriverError(
                    ErrorClass.CREDENTIALS,
                    "no AWS region: set AWS_REGION, or a region in the AWS profile",
                )
            return region

    def is_configured(self) -> bool:
        if any(map(os.environ.get, ("AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION"))):
            return True
        try:
            return bool(self.region())
        except (DriverError, InputError):
            return False

    def account(self, region: str) -> str:
        with self._lock, self._translated():
            if self._account is None:
                sts = self._client("sts", region)
                try:
                    self._account = sts.get_caller_identity()["Account"]
                except KeyError:
                    # The SDK's own parser raises it too, on a page that is not STS's.
                    raise _lacking("get_caller_identity", "Account") from None
            return self._account

    def scope(self, region: str) -> Scope:
        with self._lock, self._translated():
            if self._account is None and ("ec2", region) not in self._clients:
                self._introduce(region)
            endpoint = _endpoint_name(self._client("ec2", region).meta.endpoint_url)
            return {"endpoint": endpoint, "account": self.account(region), "region": region}

    def read(self, service: str, region: str, operation: str, **arguments: Any) -> Raw:
        """A question that is not about a recorded object."""
        with self._translated():
            reply = getattr(self._client(service, region), operation)(**arguments)
        return _not_empty(operation, reply)

    def call(self, scope: Scope, operation: str, arguments: Mapping[str, Any]) -> Raw:
        """One EC2 request, sent once, in the scope that an object was made in."""
        client = self._client_in(scope)
        with self._translated(mutating=_mutates(operation)):
            reply: Raw = getattr(client, operation)(**arguments)
            return reply

    def _introduce(self, region: str) -> None:
        """Load EC2's large model during the round trip that asks for the account."""
        from trueup.drivers.ec2.sdk import new_client

        self._client("sts", region)
        with ThreadPoolExecutor(1) as pool:
            ec2 = pool.submit(new_client, self._open(), "ec2", region)
            self.account(region)
        self._clients["ec2", region] = ec2.result()

    def _client_in(self, scope: Scope) -> Any:
        with self._lock, self._translated():
            now = self.scope(scope["region"])
            for key in ("endpoint", "account"):
                if scope[key] != now[key]:
                    raise DriverError(
                        ErrorClass.CREDENTIALS,
                        f"it was made with AWS {key} {scope[key]}, but the {key} is now {now[key]}",
                    )
            return self._client("ec2", scope["region"])

    def _client(self, service: str, region: str) -> Any:
        with self._lock:
            if (service, region) not in self._clients:
                from trueup.drivers.ec2.sdk import new_client

                self._clients[service, region] = new_client(self._open(), service, region)
            return self._clients[service, region]

    def _open(self) -> Any:
        if self._session is None:
            from trueup.drivers.ec2.sdk import new_session

            self._session = new_session()
        return self._session

    @contextmanager
    def _translated(self, *, mutating: bool = False) -> Iterator[None]:
        try:
            yield
        except ModuleNotFoundError as error:
            if not (error.name or "").startswith("botocore"):
                raise
            raise InputError("AWS types need the 'aws' extra: pip install 'trueup[aws]'") from None
        except InputError:
            raise
        except Exception as error:
            known = error if isinstance(error, DriverError) else translate(error, mutating=mutating)
            if known is not None and known.kind is ErrorClass.CREDENTIALS:
                self._forget()
            if known is None or known is error:
                raise
            raise known from error

    def _forget(self) -> None:
        # A session reads the credentials file once, so renewed keys need a new one. They may be
        # another account's, so that is asked again too.
        with self._lock:
            self._session, self._clients, self._account = None, {}, None


def _endpoint_name(url: str) -> str:
    """AWS's regional, FIPS, dual-stack and private endpoints all lead to the same objects."""
    parts = urlsplit(url)
    if (parts.hostname or "").endswith(_AWS_DOMAINS):
        return "aws"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


@dataclass(frozen=True, slots=True)
class Listing:
    """A Describe call."""

    operation: str
    # The reply's list, and the list within each of its entries where objects come in groups.
    key: str
    id_filter: str
    page_size: int | None = 1000
    nested: str | None = None


@dataclass(frozen=True, slots=True)
class Ec2:
    """EC2 in one scope. Making one costs nothing; the first call connects."""

    aws: Aws
    scope: Scope

    def call(self, operation: str, **arguments: Any) -> Raw:
        """For a reply that is needed. Arguments that are None are left out."""
        return _not_empty(operation, self.aws.call(self.scope, operation, given(**arguments)))

    def do(self, operation: str, **arguments: Any) -> None:
        """For a change that a later look confirms."""
        self.aws.call(self.scope, operation, given(**arguments))

    def find(self, listing: Listing, values: Iterable[str], by: str | None = None) -> list[Raw]:
        """The objects with one of the ids, or one of the values of the filter `by`.

        Asked as a filter, since one unknown id in a list of ids fails the whole request.
        """
        distinct = sorted(set(values))
        return [
            raw
            for start in range(0, len(distinct), FILTER_VALUES)
            for raw in self.describe(
                listing, {by or listing.id_filter: distinct[start : start + FILTER_VALUES]}
            )
        ]

    def describe(self, listing: Listing, filters: Mapping[str, list[str]]) -> list[Raw]:
        found: list[Raw] = []
        token = None
        while True:
            page = self.call(
                listing.operation,
                Filters=[{"Name": name, "Values": values} for name, values in filters.items()],
                MaxResults=listing.page_size,
                NextToken=token,
            )
            if listing.key not in page:
                raise _lacking(listing.operation, listing.key)
            for entry in page[listing.key]:
                found += entry[listing.nested] if listing.nested else [entry]
            if not (token := page.get("NextToken")):
                return found


def _mutates(operation: str) -> bool:
    return not operation.startswith(("describe_", "get_"))


def _not_empty(operation: str, reply: Raw) -> Raw:
    if reply.keys() <= {"ResponseMetadata"}:
        raise _lacking(operation, "content")
    return reply


def _lacking(operation: str, what: str) -> DriverError:
    """A proxy's error page can parse as an empty reply, which must not read as absence."""
    message = f"the reply to {operation} has no {what}"
    return DriverError(ErrorClass.TRANSIENT, message, in_doubt=_mutates(operation))


def given(**arguments: Any) -> Raw:
    return {name: value for name, value in arguments.items() if value is not None}
