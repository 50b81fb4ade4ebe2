"""An HTTP proxy that logs requests and injects faults. It knows no provider's protocol.

    proxy.latency = 0.1                                  # seconds per request, concurrently
    proxy.drop_request(MUTATING, nth=3, then=kill)       # the provider never sees it
    proxy.drop_reply("RunInstances", then=kill)          # it takes effect, unanswered
    held = proxy.hold("CreateVpc", then=kill)            # ... and later: held.land()
    rule = proxy.fail(THROTTLED, times=2)                # or until rule.lift()
    proxy.limit(burst=5, per_second=2, on="RunInstances")
    proxy.watch("CreateVpc", then=look)                  # runs before the reply is delivered
    proxy.precede("CreateVpc", then=held.land)           # runs before the request arrives
    proxy.log, proxy.actions(MUTATING), proxy.count("CreateVpc")

`on` is an action's name, a collection of names, or a test of an `Entry` such as `MUTATING`.
`nth` counts matching requests from when the rule is added; the rule then takes `times` of them
(None: all, until lifted). Where two rules want one request, the older gets it.

A *dialect* supplies the protocol: `classify(request)` gives `(action, mutating)`,
`refuse(request, error)` gives a `Reply`, and `throttled` is the error for a rate limit.
"""

import http.client
import threading
from collections import deque
from dataclasses import dataclass, field
from time import monotonic, sleep
from urllib.parse import urlsplit

from tests.support.wire import HOP_HEADERS, Reply, Request, Server

PATIENCE = 60


def ANY(entry):
    return True


def MUTATING(entry):
    return entry.mutating


def READING(entry):
    return not entry.mutating


@dataclass(eq=False)
class Entry:
    """One request. `outcome` is answered, refused, dropped, reply dropped, held or landed."""

    action: str
    mutating: bool
    request: Request = field(repr=False)
    outcome: str = "in flight"
    reply: Reply | None = field(default=None, repr=False)


def _matcher(on):
    if callable(on):
        return on
    names = {on} if isinstance(on, str) else set(on)
    return lambda entry: entry.action in names


class Rule:
    """A fault in force. `hits` lists the requests that it took."""

    def __init__(self, on, nth, times, act):
        self.hits = []
        self.act = act
        self._matches = _matcher(on)
        self._skip = nth - 1
        self._times = times
        self._lifted = False
        self._fired = threading.Event()

    @property
    def fired(self):
        return bool(self.hits)

    def wait(self, timeout=PATIENCE):
        """Block until the rule has dealt with a request, hook included, and return its entry."""
        if not self._fired.wait(timeout):
            raise TimeoutError("no request matched the rule")
        return self.hits[0]

    def lift(self):
        self._lifted = True

    def wants(self, entry):
        if self._lifted or len(self.hits) == self._times or not self._matches(entry):
            return False
        self._skip -= 1
        return self._skip < 0


class Hold(Rule):
    """Keeps one request from the provider until `land`."""

    def __init__(self, on, nth, act, forward):
        super().__init__(on, nth, 1, act)
        self._forward = forward
        self.released = threading.Event()

    def land(self):
        """Deliver the request now, whether or not its client lives, and return the reply."""
        entry = self.wait()
        if entry.outcome == "held":
            self._forward(entry)
            entry.outcome = "landed"
            self.released.set()
        return entry.reply


class TokenBucket:
    def __init__(self, burst, per_second, clock):
        self._burst = self._tokens = burst
        self._rate = per_second
        self._clock = clock
        self._filled = clock()

    def take(self):
        now = self._clock()
        self._tokens = min(self._burst, self._tokens + (now - self._filled) * self._rate)
        self._filled = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class FaultProxy:
    def __init__(self, upstream, dialect):
        self._upstream = urlsplit(upstream)
        if self._upstream.hostname != "127.0.0.1":
            raise ValueError(f"the proxy forwards only to 127.0.0.1, not to {upstream}")
        self.latency = 0.0
        self.log = []
        self._dialect = dialect
        self._closed = False
        self._rules = []
        self._hook_errors = []
        self._idle_connections = deque()
        self._in_flight = set()
        self._changed = threading.Condition()
        self._server = Server(self._handle)
        self.url = self._server.url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Stop, discarding held requests, and raise the first error that a hook raised."""
        self._closed = True
        self._server.close()
        self.lift_all()
        self.drain()
        while self._idle_connections:
            self._idle_connections.pop().close()
        if self._hook_errors:
            raise self._hook_errors[0]

    def entries(self, on=ANY):
        return list(filter(_matcher(on), self.log))

    def actions(self, on=ANY):
        return [entry.action for entry in self.entries(on)]

    def count(self, on=ANY):
        return len(self.entries(on))

    def drain(self):
        """Wait for requests under way, held ones aside. A killed client may have left some."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._in_flight, PATIENCE):
                raise TimeoutError(f"still in flight: {self._in_flight}")

    def lift_all(self):
        """Remove every rule. Clients of held requests are cut off; those can still be landed."""
        with self._changed:
            rules, self._rules = self._rules, []
        for rule in rules:
            if isinstance(rule, Hold):
                rule.released.set()

    def drop_request(self, on=MUTATING, *, nth=1, times=1, then=None):
        """Call `then()` and hang up, forwarding nothing."""

        def act(entry):
            entry.outcome = "dropped"
            self._call(then)

        return self._add(Rule(on, nth, times, act))

    def drop_reply(self, on=MUTATING, *, nth=1, times=1, then=None):
        """Forward the request, call `then()` and hang up."""

        def act(entry):
            self._forward(entry)
            entry.outcome = "reply dropped"
            self._call(then)

        return self._add(Rule(on, nth, times, act))

    def watch(self, on=MUTATING, *, nth=1, times=1, then=None):
        """Forward the request, call `then()` and only then deliver the reply."""

        def act(entry):
            reply = self._answer(entry)
            self._call(then)
            return reply

        return self._add(Rule(on, nth, times, act))

    def precede(self, on=MUTATING, *, nth=1, times=1, then=None):
        """Call `then()`, and only then forward the request."""

        def act(entry):
            self._call(then)
            return self._answer(entry)

        return self._add(Rule(on, nth, times, act))

    def hold(self, on=MUTATING, *, nth=1, then=None, hang_up=False):
        """Call `then()` and keep the request. Its client waits for `land`, unless `hang_up`."""

        def act(entry):
            entry.outcome = "held"
            self._call(then)
            if hang_up:
                return None
            self._finish(entry, rule)
            rule.released.wait()
            return entry.reply

        rule = Hold(on, nth, act, self._forward)
        return self._add(rule)

    def fail(self, error, on=ANY, *, nth=1, times=None, forward=False):
        """Answer with `error`. With `forward`, the request takes effect all the same."""

        def act(entry):
            if forward:
                self._forward(entry)
            entry.outcome = "refused"
            entry.reply = self._dialect.refuse(entry.request, error)
            return entry.reply

        return self._add(Rule(on, nth, times, act))

    def limit(self, burst, per_second, on=ANY, *, clock=monotonic):
        """Throttle the matching requests beyond what one token bucket allows."""
        bucket = TokenBucket(burst, per_second, clock)
        matches = _matcher(on)
        return self.fail(self._dialect.throttled, lambda e: matches(e) and not bucket.take())

    def _add(self, rule):
        with self._changed:
            self._rules.append(rule)
        return rule

    def _call(self, hook):
        try:
            if hook:
                hook()
        except Exception as error:  # No test would see it on this thread.
            self._hook_errors.append(error)

    def _handle(self, request):
        entry = Entry(*self._dialect.classify(request), request)
        with self._changed:
            if self._closed:  # A straggler must not reach the next test's account.
                return None
            self.log.append(entry)
            self._in_flight.add(entry)
            # Every rule is asked, so that each one's count is independent of the others.
            wanting = [rule for rule in self._rules if rule.wants(entry)]
            rule = wanting[0] if wanting else None
            if rule:
                rule.hits.append(entry)
        try:
            self._travel()
            reply = rule.act(entry) if rule else self._answer(entry)
        finally:
            self._finish(entry, rule)
        self._travel()
        return reply

    def _travel(self):
        if self.latency:
            sleep(self.latency / 2)

    def _finish(self, entry, rule):
        with self._changed:
            self._in_flight.discard(entry)
            self._changed.notify_all()
        if rule:
            rule._fired.set()

    def _answer(self, entry):
        self._forward(entry)
        entry.outcome = "answered"
        return entry.reply

    def _forward(self, entry):
        try:
            connection = self._idle_connections.pop()
        except IndexError:
            connection = http.client.HTTPConnection(self._upstream.netloc, timeout=PATIENCE)
        request = entry.request
        headers = {k: v for k, v in request.headers.items() if k not in HOP_HEADERS}
        try:
            connection.request(request.method, request.path, request.body, headers)
            response = connection.getresponse()
            entry.reply = Reply(response.status, response.read(), dict(response.getheaders()))
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            entry.reply = Reply(502, f"the upstream failed: {error!r}".encode())
        else:
            self._idle_connections.append(connection)
