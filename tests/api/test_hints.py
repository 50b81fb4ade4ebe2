"""What the use cases tell beside their result, the same on a store and through a server."""

import json
from pathlib import Path

from trueup.app.reading.status import ResourceStatus, StackStatus
from trueup.app.reading.why import explain
from trueup.app.remote.client import Client
from trueup.model import waits


def test_kept_parameters_are_named_and_a_pool_is_not_scaled(trueup):
    pool = {"type": "Trueup::Pool", "properties": {"member": {"type": "OS::Heat::None"}}}
    template = {"parameters": {"image": {"type": "string"}}, "resources": {"p": pool}}
    Path("app.yaml").write_text(json.dumps(template))
    assert "kept" not in trueup("apply", "app.yaml", "-P", "image=slip").err
    told = trueup("plan", "app.yaml").err
    assert "kept from an earlier -P: image" in told and "slip" not in told
    assert "change its `max`" in trueup("scale", "app/p", "5", code=2).err


def test_a_wait_for_a_name_with_spaces_is_followed_to_its_cause():
    resources = (
        ResourceStatus("the disk", "T", "failed", error="create failed: no room"),
        ResourceStatus("the db", "T", "pending", waiting_for=waits.on_dependency("the disk")),
        ResourceStatus("old net", "T", "ready", waiting_for=waits.on_user("the db")),
        ResourceStatus("web", "T", "pending", waiting_for=waits.on_holder("ip:1", "old net")),
    )
    found = explain(StackStatus("app", "failed", resources=resources), "web", None)
    assert found.chain == ("web", "old net", "the db", "the disk")


def test_a_later_servers_refusal_is_understood():
    mistake = {"message": "no such type", "file": "app.yaml", "line": 3, "column": 7}
    problem = json.dumps({"code": "bad-input", "detail": "", "errors": [mistake]}).encode()
    error = Client("http://127.0.0.1:9", "key", print, 0)._error(400, problem)
    assert str(error) == "app.yaml:3: no such type"
