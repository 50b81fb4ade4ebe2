"""A driver's wrong types fail its resource. They neither end the worker nor reach the store."""

import json

import pytest

import trueup
from tests.frozen.provider import BOX, Box, Cloud, frozen_machine
from tests.frozen.stores import work
from trueup.app.planning import FileRequest, plan_file
from trueup.app.reading.history import History
from trueup.app.settings import Settings, surroundings
from trueup.controllers.stack import submit
from trueup.driver import Found, Step
from trueup.engine.worker import Worker

SLIPS = {
    "an id": ("create", lambda self, target: Found(7), "`id` should be text"),
    "attributes": ("create", lambda self, target: Found("a", ["b"]), "should be a mapping"),
    "a checkpoint": ("steps", lambda self, target: [Step("s", run=lambda _: 1)], "mapping or None"),
}


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "app.yaml").write_text(json.dumps({"resources": {"a": {"type": BOX}}}))
    with frozen_machine(tmp_path, Cloud()):
        yield file


@pytest.mark.parametrize(("method", "slip", "cause"), SLIPS.values(), ids=SLIPS)
def test_a_wrong_type_fails_the_resource(file, monkeypatch, method, slip, cause):
    monkeypatch.setattr(Box, method, slip)
    assert cause in trueup.apply(file).verdict
    assert trueup.status("app").state == "failed"


def test_a_scope_that_is_not_text_is_refused(file, monkeypatch):
    monkeypatch.setattr(Box, "scope", lambda self, folder: {"folder": folder})
    with pytest.raises(trueup.InputError, match="should map text to text"):
        trueup.apply(file)


def test_a_resource_that_cannot_be_resolved_is_told_of_once_by_all_workers(file):
    unknown = {"type": BOX, "properties": {"size": {"get_resource": "a"}}}
    file.write_text(
        json.dumps({"resources": {"a": {"type": BOX}, "b": unknown, "slow": {"type": BOX}}})
    )
    Box.cloud.stalls.add(("colour", "slow"))
    with surroundings(Settings()) as around:
        submit(around, plan_file(around, FileRequest(file)), unattended=True, allow_data_loss=False)
        workers = [Worker(around, "app", run=1) for _ in range(2)]
        work(workers, lambda: all(each.view.problems for each in workers))
        told = [each for each in History(around, "app").read() if each.resource == "b"]
    assert [each.text.partition(":")[0] for each in told] == ["resolve failed"]
