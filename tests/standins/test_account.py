import os

import pytest

from tests.standins.world import refusal, where
from tests.support.aws.account import Aws


def test_the_account_starts_clean(aws):
    assert aws.census() == {}


def test_the_environment_leads_through_the_proxy(aws):
    assert os.environ["AWS_ENDPOINT_URL"] == aws.proxy.url
    assert aws.client("sts").get_caller_identity()["Account"] == aws.account
    assert aws.proxy.actions() == ["GetCallerIdentity"]


def test_an_image_named_by_a_public_parameter_can_be_launched(aws):
    name = "/aws/service/ami-amazon-linux-latest/amzn2-ami-hvm-x86_64-gp2"
    image = aws.client("ssm").get_parameter(Name=name)["Parameter"]["Value"]
    aws.ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1)
    assert aws.census().one("Instance")["ImageId"] == image


def test_a_misspelt_knob_is_refused(aws):
    with pytest.raises(ValueError, match="no such knob: page_sise"):
        aws.knobs(page_sise=1)


def test_a_gap_in_the_stand_in_fails_the_test_even_if_the_error_is_swallowed(moto_server):
    with pytest.raises(RuntimeError, match="lacks the affinity filter"), Aws(moto_server) as aws:
        refusal(aws.ec2.describe_instances, Filters=where("affinity", "host"))


def test_a_child_inherits_no_way_to_a_real_account(aws, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert "AWS_PROFILE" not in aws.child_environment()
    assert aws.child_environment()["AWS_ENDPOINT_URL"] == aws.url
