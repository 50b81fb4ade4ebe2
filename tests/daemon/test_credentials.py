"""A daemon outlives its keys."""

import pytest

from tests.ec2_stacks.stack import Stack, tags_of, until, vpc
from tests.support.aws.errors import EXPIRED, signed_for


@pytest.mark.sweep_only
def test_keys_that_are_rotated_on_disk_are_picked_up(aws, daemon, tmp_path, monkeypatch):
    keys = tmp_path / "credentials"

    def issue(key):
        keys.write_text(f"[default]\naws_access_key_id = {key}\naws_secret_access_key = x\n")

    def drift():
        aws.ec2.create_tags(Resources=[id], Tags=[{"Key": "team", "Value": "strangers"}])

    def is_mended():
        return tags_of(aws.ec2.describe_vpcs(VpcIds=[id])["Vpcs"][0])["team"] == "ours"

    stack = Stack(tmp_path).write(Vpc=vpc(Tags=[{"Key": "team", "Value": "ours"}]))
    stack.apply()
    id = stack["Vpc"].id
    issue("OLDKEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(keys))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    running = daemon()
    drift()
    running.expect("ready", resource="Vpc")

    aws.proxy.fail(EXPIRED, lambda entry: signed_for(entry.request)[0] == "OLDKEY")
    running.expect("xpired", stack=stack.name)
    drift()
    issue("NEWKEY")
    until(is_mended)
    running.stop()
    assert list(aws.census()["VPC"]) == [id]
