"""A simulated group whose story a test tells itself, in fair weather and under the same checker."""

from tests.simulator.fleet import Fleet
from tests.simulator.fleet_checker import part_of, slot_of
from trueup.app.planning import plan_replace

HEALTH = {"run": "probe", "every": 10, "grace": 30, "timeout": 5}
_SHAPE = {"heat": False, "kind": "Token", "nested": False, "claim": None, "health": HEALTH}
_SHAPE |= {"drain": False, "min_ready": 0, "reader": True, "follower": False, "budget": {}}


class Scene(Fleet):
    def __init__(self, folder, **shape):
        super().__init__(0, folder)
        self.author.shape |= _SHAPE | shape
        self.author.wishes |= {"surge": 1, "unavailable": None}
        self.beat, self.stormy = 0.5, False
        self.checker.undisturbed = False

    def apply(self, **wishes):
        """Returns the verdict."""
        self.author.wishes |= wishes
        return self._verdict(self._apply())

    def replace(self, name):
        return self._verdict(self._begin(lambda around: plan_replace(around, "sim", name)))

    def _verdict(self, process):
        assert self._await(process)
        return process.worker.ended.verdict.text

    def destroy(self):
        self._finish(self._destroy, dict)

    def leave_to_the_daemon(self):
        self._calm()

    def wait(self, seconds, until=lambda: False):
        return self._run(seconds, until)

    def is_as_wanted(self):
        return not any(self.checker.differences(self._wanted()))

    def made(self, part="server"):
        """Every such object that there has ever been."""
        things = self.cloud.things.values()
        return [t for t in things if slot_of(t.resource) is not None and part_of(t) == part]

    def living(self, part="server"):
        alive = (thing for thing in self.made(part) if self.clock.now < thing.deleted_at)
        return sorted(alive, key=lambda thing: slot_of(thing.resource))

    def sicken(self, *slots):
        for thing in self.living():
            if slot_of(thing.resource) in slots:
                self.checker.strike(thing)
                thing.sickness = "lasting"

    def row(self, name):
        rows = (row for row in self.checker.rows.values() if row["phase"] != "gone")
        return next((row for row in rows if row["name"] == name and not row["retired"]), {})
