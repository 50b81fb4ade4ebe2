"""Health checks, repairs and drains in the simulated cloud."""

from tests.simulator.drivers import Script
from trueup.driver import DriverError, ErrorClass

# A server of this size boots, and never passes its health check.
BAD_SIZE = 13


class Hooks:
    def __init__(self, cloud, checker):
        self.cloud, self.checker = cloud, checker
        # Until then every check fails, though the machines are fine.
        self.blind_until = 0.0
        self.drains_fail = False
        self._scripts = Script(cloud)

    def run(self, hook, target):
        thing = self.cloud.things[target.attributes.get("server", target.id)]
        if hook.reads:
            cause = self._ailment(thing)
            self.checker.probed(thing, cause)
            return cause
        effects = {
            "repair": [lambda: self._repair(thing)],
            "drain": [lambda: self.checker.draining(thing), self._finish_drain],
        }
        try:
            self._scripts.act(target, *effects[hook.name])
        except DriverError as error:
            return str(error)
        return None

    def end(self, target):
        self._scripts.latest_of.pop(target.uid, None)

    def _ailment(self, thing):
        now = self.cloud.clock.now
        if thing.sickness or thing.size == BAD_SIZE or not thing.up_at <= now < thing.deleted_at:
            return "it does not answer"
        return "no route to it" if now < self.blind_until else None

    def _repair(self, thing):
        self.cloud.log(f"hook: repairing {thing.id}")
        if thing.sickness == "passing":
            thing.sickness = None

    def _finish_drain(self):
        if self.drains_fail:
            raise DriverError(ErrorClass.PERMANENT, "a pod will not leave")
