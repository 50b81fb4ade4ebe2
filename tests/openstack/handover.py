"""What every handover is put through: once undisturbed, then killed before and after each request.

The tests of one class share a stack, which they change back and forth, since building it is what
takes the time. Under xdist, keep them together with `--dist loadscope`.
"""

import pytest

from tests.openstack.kills import chosen, fault_cases, killed_at_each, recording
from tests.openstack.stack import SETTLE, Stack, succeeds
from tests.support.openstack.project import Project

FLAVORS = ("m1.tiny", "m1.small")


class Scenario:
    """A stack with two sides, 0 and 1. Going from either to the other is the handover."""

    suffix = ".yaml"
    routed = True
    faults = ("before", "after")
    # What runs without --sweep: pairs of a fault and an action at whose requests it strikes.
    sample = ()

    def __init__(self, cloud, folder):
        self.cloud = cloud
        self.stack = Stack(folder, suffix=self.suffix)
        self.side = 0

    def write(self):
        """Write the stack file of `self.side`."""
        raise NotImplementedError

    def check(self, result, was, now):
        """Assert the outcome of a change, given the census before it and after."""
        raise NotImplementedError

    def check_after_kill(self):
        """Assert what has to hold at any instant."""

    def build(self):
        self.cloud.private_network(self.routed)
        self.write()
        succeeds(self.stack.apply())
        self.census = self.cloud.census()

    def turn(self):
        self.side = 1 - self.side
        self.write()

    def finish(self):
        result = self.stack.apply()
        was, self.census = self.census, self.cloud.census()
        self.check(result, was, self.census)
        return result


class Handover:
    """Subclasses name their `Scenario`, and may add tests of the undisturbed run."""

    scenario_type: type[Scenario]

    def pytest_generate_tests(self, metafunc):
        if "fault" in metafunc.fixturenames:
            kind = self.scenario_type
            metafunc.parametrize("fault", fault_cases(kind.faults, kind.sample))

    @pytest.fixture(scope="class")
    @classmethod
    def scenario(cls, lab, tmp_path_factory):
        """It has been through one undisturbed change, whose `result`, `log` and `points` it has."""
        with Project(lab) as cloud, pytest.MonkeyPatch.context() as patch:
            for name, value in (cloud.environment | {"TRUEUP_SETTLE": SETTLE}).items():
                patch.setenv(name, value)
            scenario = cls.scenario_type(cloud, tmp_path_factory.mktemp("handover"))
            scenario.build()
            scenario.turn()
            start = len(cloud.proxy.log)
            with recording(cloud.proxy) as scenario.points:
                scenario.result = scenario.finish()
            scenario.log = cloud.proxy.log[start:]
            yield scenario
            scenario.stack.assert_destroys(cloud)

    def test_killed_and_rerun(self, scenario, request, fault):
        points = chosen(request.config, scenario.points, fault, scenario.sample)
        if fault == "late":
            points = [point for point in points if point.action.startswith("POST")]
        scenario.turn()
        proxy, arguments = scenario.cloud.proxy, scenario.stack.arguments("apply")
        with killed_at_each(proxy, arguments, fault, points, scenario.check_after_kill):
            scenario.finish()
