"""What moto does not remember: what is hidden, what is busy, which tokens are spent."""

import ipaddress
import time
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.aws.errors import AwsError
from tests.support.aws.strict.kinds import KINDS, prefix_of

HANDLERS = {}


def handles(*actions):
    """Register `function(cloud, params) -> reply` in place of moto's handler for these actions."""

    def register(function):
        HANDLERS.update(dict.fromkeys(actions, function))
        return function

    return register


@dataclass
class Veil:
    misses: int
    until: float


@dataclass
class Change:
    state: str
    reads: int
    shown_by: set[str]
    finish: Callable | None
    stuck: Callable | None


class Cloud:
    def __init__(self, moto, knobs):
        self.moto = moto
        self.backend = moto.backend
        self.knobs = knobs
        self.tokens = {}
        self.cpu_credits = {}
        self.released_addresses = set()
        self.auto_public = set()  # interfaces that get a public address while their instance runs
        self._public_ips = ipaddress.ip_network("198.18.0.0/15").hosts()  # never routed
        self._veils = {}
        self._changes = {}
        self._defaults = {key for prefix in KINDS for key in self.all(prefix)}
        self.start_request("", backstage=True)

    def start_request(self, action, backstage):
        self.action = action
        self.backstage = backstage
        self.seen = set()
        self._missed = set()

    def end_request(self, time_passes=False):
        """Count this request's reads. Doing it last keeps each reply consistent with itself."""
        for key in self._missed:
            self._veils[key].misses -= 1
        if not self.backstage:
            for change in self._changes.values():
                if time_passes or change.shown_by & self.seen:
                    change.reads -= 1
        while key := next((k for k, c in self._changes.items() if _is_due(c)), None):
            self.finish(key)

    def forward(self, params):
        return self.moto.call(self.action, params)

    def all(self, prefix):
        return KINDS[prefix].objects(self.backend)

    def get(self, prefix, object_id):
        return self.get_many(prefix, [object_id])[0]

    def get_many(self, prefix, object_ids):
        objects = self.all(prefix)
        if None in object_ids:
            raise AwsError("MissingParameter", f"The request must contain the {prefix} ID")
        if missing := [key for key in object_ids if key not in objects or self.hidden(key)]:
            raise AwsError(KINDS[prefix].not_found, f"The ID '{', '.join(missing)}' does not exist")
        return [objects[key] for key in object_ids]

    def new_public_ip(self):
        return str(next(self._public_ips))

    def check_quota(self, prefix, adding=1):
        limit = self.knobs.quotas.get(prefix)
        if limit is None:
            return
        used = sum(k not in self._defaults and _uses_quota(o) for k, o in self.all(prefix).items())
        if used + adding > limit:
            raise AwsError(KINDS[prefix].over_quota, f"The limit of {limit} has been reached.")

    def hide(self, key, kind=None):
        knobs = self.knobs
        chosen = not knobs.hide_only or (kind or prefix_of(key)) in knobs.hide_only
        self._veils.pop(key, None)
        if chosen and not self.backstage and (knobs.hide_reads or knobs.hide_seconds):
            self._veils[key] = Veil(knobs.hide_reads, time.monotonic() + knobs.hide_seconds)

    def hidden(self, key):
        veil = self._veils.get(key)
        if not veil or self.backstage or (veil.misses <= 0 and time.monotonic() >= veil.until):
            return False
        self._missed.add(key)
        return True

    def begin(self, key, state, finish=None, shown_by=(), stuck=None):
        """Put `key` in a passing state, in place of any other, until it has been read enough."""
        reads = 0 if self.backstage else self.knobs.busy_reads
        self._changes[key] = Change(state, reads, {key, *shown_by}, finish, stuck)

    def state(self, key, otherwise=None):
        return self._changes[key].state if key in self._changes else otherwise

    def cancel(self, key):
        self._changes.pop(key, None)

    def finish(self, key):
        change = self._changes.pop(key)
        if change.finish:
            change.finish()

    def reveal(self):
        self._veils.clear()

    def settle(self):
        for change in self._changes.values():
            change.reads = 0
        self.start_request("", backstage=True)
        self.end_request()

    def forget_terminated(self):
        for reservation in self.backend.reservations.values():
            reservation.instances = [i for i in reservation.instances if i.state != "terminated"]


def _is_due(change):
    return change.reads <= 0 and not (change.stuck and change.stuck())


def _uses_quota(item):
    comes_with_vpc = getattr(item, "is_default", False) or getattr(item, "main_association_id", "")
    return not comes_with_vpc and getattr(item, "state", "") != "terminated"
