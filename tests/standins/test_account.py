import os

import pytest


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
