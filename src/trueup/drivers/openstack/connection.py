"""The SDK session, its endpoints, and the check that a call goes where the object was made."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from trueup.drivers.openstack.errors import refusal, translate
from trueup.drivers.openstack.memo import Memo
from trueup.model.driver import Scope
from trueup.model.errors import DriverError, ErrorClass, InputError

# An object, or a whole reply, as the service gives it.
Raw = dict[str, Any]
Version = tuple[int, int]

# Unless `api_timeout` is configured.
REQUEST_TIMEOUT = 90.0
POOL_SIZE = 128


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    type: str
    # For a service with microversions: its name in the header, and the one that is asked for.
    header: str = ""
    usual: Version = (0, 0)
    # For one without: the version in its paths, which spares asking for it.
    path: str = ""
    # How many changes may be in flight. More would only queue in the service, past the timeout.
    writers: int = 16


NOVA = Service("Nova", "compute", "compute", (2, 67))
CINDER = Service("Cinder", "block-storage", "volume", (3, 50))
# Ports that are made at once on one subnet collide over addresses, and Neutron starts them over.
NEUTRON = Service("Neutron", "network", path="v2.0", writers=4)
GLANCE = Service("Glance", "image", path="v2")


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str
    # The newest microversion that it offers; (0, 0) where there are none.
    version: Version = (0, 0)


@dataclass(frozen=True, slots=True)
class _Login:
    config: Any
    session: Any
    scope: Scope
    user: str


class Cloud:
    """The process's way into OpenStack. Drivers share one through `Shared`."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._login: _Login | None = None
        self._endpoints: dict[Service, Endpoint] = {}
        self._turns = {each: threading.Semaphore(each.writers) for each in (NOVA, CINDER, NEUTRON)}
        self.memo = Memo()

    def scope(self) -> Scope:
        return self._signed_in().scope

    def user(self) -> str:
        return self._signed_in().user

    def endpoint(self, scope: Scope, service: Service) -> Endpoint:
        with self._lock, self._translated():
            login = self._login_to(scope)
            if service not in self._endpoints:
                self._endpoints[service] = _discover(login, service)
            return self._endpoints[service]

    def request(
        self,
        scope: Scope,
        service: Service,
        method: str,
        path: str,
        *,
        body: Raw | None = None,
        query: Mapping[str, Any] | None = None,
        version: Version | None = None,
    ) -> Raw:
        """One request, sent once. `version` is used in place of the usual one, if offered."""
        endpoint = self.endpoint(scope, service)
        headers = {"Accept": "application/json"}
        if any(endpoint.version):
            number = "{}.{}".format(*min(endpoint.version, version or service.usual))
            headers["OpenStack-API-Version"] = f"{service.header} {number}"
            if service is NOVA:
                headers["X-OpenStack-Nova-API-Version"] = number
        with self._translated():
            session = self._login_to(scope).session
            # Renewed apart from the request, so that a failure here leaves nothing in doubt.
            session.get_token()
        mutating = method != "GET"
        with (
            self._turn(service) if mutating else nullcontext(),
            self._translated(mutating=mutating),
        ):
            reply = session.request(
                f"{endpoint.url}/{path}",
                method,
                json=body,
                params=query,
                headers=headers,
                raise_exc=False,
                # There are no idempotency tokens: a create that is resent makes a second object.
                connect_retries=0,
                status_code_retries=0,
                # The log would hold user data and passwords.
                log=False,
            )
            if not reply.ok:
                raise refusal(service.name, reply.status_code, reply.text, mutating=mutating)
            # Nova's actions answer with no body, or with a page of text.
            plain = mutating and not reply.content.lstrip().startswith(b"{")
            parsed: Raw = {} if plain else reply.json()
            return parsed

    @contextmanager
    def _turn(self, service: Service) -> Iterator[None]:
        # One that queued without end could be sent long after its caller had given up on it.
        if not self._turns[service].acquire(timeout=REQUEST_TIMEOUT):
            message = f"{service.name} is still busy with earlier requests"
            raise DriverError(ErrorClass.TRANSIENT, message, in_doubt=False)
        try:
            yield
        finally:
            self._turns[service].release()

    def _login_to(self, scope: Scope) -> _Login:
        login = self._signed_in()
        for key, now in login.scope.items():
            if scope.get(key) != now:
                message = (
                    f"it was made with OpenStack {key} {scope.get(key)}, but that is now {now}"
                )
                raise DriverError(ErrorClass.CREDENTIALS, message)
        return login

    def _signed_in(self) -> _Login:
        with self._lock, self._translated():
            if self._login is None:
                self._login = _sign_in()
            return self._login

    @contextmanager
    def _translated(self, *, mutating: bool = False) -> Iterator[None]:
        try:
            yield
        except ModuleNotFoundError as error:
            if (error.name or "").split(".")[0] not in ("openstack", "keystoneauth1"):
                raise
            message = "OpenStack types need the 'openstack' extra: pip install 'trueup[openstack]'"
            raise InputError(message) from None
        except InputError:
            raise
        except Exception as error:
            known = error if isinstance(error, DriverError) else translate(error, mutating=mutating)
            if known is not None and known.kind is ErrorClass.CREDENTIALS:
                # clouds.yaml is read once for a session, so a renewed secret needs a new one.
                with self._lock:
                    self._login, self._endpoints = None, {}
            if known is None or known is error:
                raise
            raise known from error


def is_configured() -> bool:
    if os.environ.get("OS_CLOUD") or os.environ.get("OS_AUTH_URL"):
        return True
    try:
        from openstack.config import get_cloud_region

        # The SDK also takes the only cloud in clouds.yaml.
        return bool(get_cloud_region().config["auth"].get("auth_url"))
    except Exception:
        return False


def _sign_in() -> _Login:
    from keystoneauth1.session import TCPKeepAliveAdapter
    from openstack.config import get_cloud_region

    config: Any = get_cloud_region(app_name="trueup")
    session = config.get_session()
    session.timeout = session.timeout or REQUEST_TIMEOUT
    for scheme in ("http://", "https://"):
        session.mount(scheme, TCPKeepAliveAdapter(pool_maxsize=POOL_SIZE))
    access = session.auth.get_access(session) if hasattr(session.auth, "get_access") else None
    if access is None or not access.project_id:
        message = "the OpenStack credentials name no project: set OS_PROJECT_NAME or OS_PROJECT_ID"
        raise DriverError(ErrorClass.CREDENTIALS, message)
    scope = {
        # With or without its version, it is the same Keystone.
        "auth_url": re.sub(r"(/v[23](\.0)?)?/*$", "", session.auth.auth_url, count=1),
        "project": access.project_id,
        "region": config.get_region_name() or _only_region(access),
    }
    return _Login(config, session, scope, access.user_id)


def _only_region(access: Any) -> str:
    """Left to itself the SDK takes the first, which need not be the same the next time."""
    catalog = access.service_catalog.get_endpoints()
    regions = {
        endpoint.get("region_id") or endpoint.get("region") or ""
        for service in (NOVA, NEUTRON)
        for endpoint in catalog.get(service.type, ())
    }
    if len(regions) > 1:
        message = f"set OS_REGION_NAME to one of {', '.join(sorted(regions))}"
        raise DriverError(ErrorClass.CREDENTIALS, message)
    return str(next(iter(regions), ""))


def _discover(login: _Login, service: Service) -> Endpoint:
    from keystoneauth1.adapter import Adapter

    config, major = login.config, service.usual[0]
    versions = {} if service.path else {"min_version": major, "max_version": f"{major}.latest"}
    adapter: Any = Adapter(
        login.session,
        service_type=config.get_service_type(service.type),
        service_name=config.get_service_name(service.type),
        interface=config.get_interface(service.type),
        region_name=login.scope["region"] or None,
        endpoint_override=config.get_endpoint(service.type),
        **versions,  # type: ignore[arg-type]
    )
    if service.path:
        root = adapter.get_endpoint().rstrip("/").removesuffix(f"/{service.path}")
        return Endpoint(f"{root}/{service.path}")
    data = adapter.get_endpoint_data()
    if data is None or data.max_microversion is None:
        url = adapter.get_endpoint().rstrip("/")
        # The SDK takes a version document that it could not fetch for one with no microversions.
        reply = login.session.get(url.removesuffix(login.scope["project"]), raise_exc=False)
        error = None if reply.ok else refusal(service.name, reply.status_code, "", mutating=False)
        if error and error.kind is not ErrorClass.PERMANENT:
            raise error
        number = "" if error else reply.json().get("version", {}).get("version")
        offered = tuple(map(int, number.split("."))) if number else (0, 0)
    else:
        url, offered = data.url.rstrip("/"), data.max_microversion
    return Endpoint(url, (offered[0], offered[1]))
