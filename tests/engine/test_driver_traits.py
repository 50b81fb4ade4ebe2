"""What the engine makes of drivers' traits and misbehaviour, on real threads."""

import json
import os
import threading
from pathlib import Path

import pytest

from trueup.app import planning
from trueup.app.reading import status
from trueup.app.running import Audience, Here, RunOptions, conduct
from trueup.app.settings import Settings, surroundings
from trueup.driver import Claim, Driver, DriverError, ErrorClass, Found, Spec
from trueup.drivers.catalog import DriverCatalog
from trueup.model.errors import InputError


class BoxSpec(Spec):
    note: str = ""
    tells: str | None = None
    always: bool = False
    ports: tuple[str, ...] = ()


class Boxes(Driver):
    spec_type = BoxSpec
    provider = "boxes"
    attributes = {"key": "", "told": ""}  # noqa: RUF012
    secret_attributes = ("key",)
    settle = 0.05

    def __init__(self):
        self.boxes = {}
        self.after_create = self.before_delete = lambda: None

    def scope(self, folder):
        return {}

    def replaced_always(self, spec):
        return spec.always

    def claims(self, spec, scope):
        return [Claim(f"port:{each}", movable=True) for each in spec.ports]

    def release(self, target, keys):
        return []

    def observe(self, targets):
        return [
            [Found(id, box) for id, box in self.boxes.items() if t.id == id or t.uid == box["uid"]]
            for t in targets
        ]

    def create(self, target):
        id = f"box-{os.urandom(4).hex()}"
        self.boxes[id] = {"uid": target.uid, "key": f"private-{id[4:]}", "note": target.spec.note}
        if target.spec.tells:
            self.boxes[target.spec.tells]["told"] = "yes"
        self.after_create()
        return Found(id)

    def delete(self, target):
        self.before_delete()
        del self.boxes[target.id]


class Bench:
    def __init__(self, around, driver, file):
        self.around, self.driver, self.file = around, driver, file

    def apply(self, resources, outputs=None):
        typed = {name: {"type": "Test::Box", **each} for name, each in resources.items()}
        values = {name: {"value": value} for name, value in (outputs or {}).items()}
        self.file.write_text(json.dumps({"resources": typed, "outputs": values}))
        return self._run(planning.plan_file, planning.FileRequest(self.file))

    def destroy(self):
        return self._run(planning.plan_destroy, "boxes")

    def _run(self, planned, request):
        options = RunOptions(yes=True, timeout=60)
        return conduct(
            Here(self.around), lambda: planned(self.around, request), options, Audience()
        )


@pytest.fixture
def bench(tmp_path, own_state):
    driver = Boxes()
    with surroundings(Settings(), DriverCatalog({"Test::Box": driver})) as around:
        yield Bench(around, driver, tmp_path / "boxes.json")


def test_a_secret_attribute_reaches_its_users_and_nobody_else(bench):
    key = {"get_attr": ["a", "key"]}
    result = bench.apply({"a": {}, "b": {"properties": {"note": key}}}, {"key": key})
    first, second = bench.driver.boxes.values()

    assert (
        second["note"] == first["key"] == status.outputs(bench.around, "boxes", reveal=True)["key"]
    )
    assert "private-" not in repr((result, status.stack_status(bench.around, "boxes")))
    files = Path(os.environ["TRUEUP_STATE"]).glob("trueup.db*")
    assert not any(b"private-" in path.read_bytes() for path in files)


def test_outputs_show_what_later_work_did_to_a_ready_resource(bench):
    resources = {"a": {}, "b": {"properties": {"tells": {"get_resource": "a"}}}}
    assert bench.apply(resources, {"told": {"get_attr": ["a", "told"]}}).outputs == {"told": "yes"}


@pytest.mark.parametrize("heirs", ["ab", "ba", "bc"])
def test_the_claims_of_one_holder_can_go_to_two_resources(bench, heirs):
    assert bench.apply({"a": {"properties": {"ports": ["1", "2"]}}}).ok
    (old,) = bench.driver.boxes
    split = {name: {"properties": {"ports": [str(n)]}} for n, name in enumerate(heirs, 1)}
    assert bench.apply(split).ok
    assert len(bench.driver.boxes) == 2
    assert old not in bench.driver.boxes


def test_a_movable_claim_can_go_to_what_its_holder_now_depends_on(bench):
    assert bench.apply({"a": {"properties": {"ports": ["1"]}}}).ok
    (old,) = bench.driver.boxes
    counts = []
    bench.driver.before_delete = lambda: counts.append(len(bench.driver.boxes))
    assert bench.apply({"b": {"properties": {"ports": ["1"]}}, "a": {"depends_on": "b"}}).ok
    assert counts == [3], "it only let go, and went once it had been replaced"
    assert old not in bench.driver.boxes


def test_an_external_object_is_checked_and_never_deleted(bench):
    resources = {
        "a": {"external_id": "theirs"},
        "b": {"properties": {"note": {"get_resource": "a"}}},
    }
    assert (
        bench.apply(resources).verdict == "apply failed: check failed on a: theirs does not exist"
    )

    bench.driver.boxes["theirs"] = {"uid": None}
    assert bench.apply(resources).ok
    assert bench.apply(resources).plan.actions == ()
    with pytest.raises(InputError, match="external_id cannot change"):
        bench.apply({"a": {"external_id": "other"}})
    assert bench.destroy().ok
    assert list(bench.driver.boxes) == ["theirs"]


def test_an_always_replaced_resource_is_made_anew_once_for_each_apply(bench):
    bench.apply({"a": {"properties": {"always": True}}})
    (old,) = bench.driver.boxes
    assert bench.apply({"a": {"properties": {"always": True}}}).plan.changes["replace"] == 1
    (new,) = bench.driver.boxes
    assert new != old


def test_a_call_that_hangs_is_given_up_on_and_its_object_found(bench, monkeypatch):
    monkeypatch.setattr("trueup.engine.dispatcher._LEAST_CALL_TIME", 0.2)
    release = threading.Event()
    bench.driver.after_create = release.wait
    try:
        assert "no answer in" in bench.apply({"a": {"timeout": 0.2}}).verdict
        assert bench.apply({"a": {}}).ok
    finally:
        release.set()
    assert len(bench.driver.boxes) == 1


def test_a_driver_that_falls_over_leaks_nothing(bench):
    bench.driver.after_create = lambda: {}["oops"]
    result = bench.apply({"a": {}})
    assert result.ok
    assert "KeyError: 'oops'" in result.warnings[0]
    assert bench.destroy().ok
    assert bench.driver.boxes == {}


def test_a_destroy_with_bad_credentials_dooms_nothing(bench):
    def refuse():
        raise DriverError(ErrorClass.CREDENTIALS, "expired")

    bench.apply({"a": {}})
    before = set(bench.driver.boxes)
    bench.driver.before_delete = refuse
    assert bench.destroy().verdict == "destroy failed: delete failed on a: expired"
    assert bench.apply({"a": {}}).ok
    assert set(bench.driver.boxes) == before
