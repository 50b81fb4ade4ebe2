"""Instance settings that moto cannot play, against canned replies and AWS's service model."""

from dataclasses import replace

import pytest
from botocore.stub import Stubber

from trueup.drivers.ec2.connection import Ec2
from trueup.drivers.ec2.instance_settings import setting_steps
from trueup.drivers.ec2.instance_spec import InstanceSpec
from trueup.drivers.ec2.sdk import new_client, new_session
from trueup.model.driver import Found, Target
from trueup.model.errors import DriverError, ErrorClass

ARN = "arn:aws:iam::123456789012:instance-profile/team/old"


class Canned(Stubber):
    """Stands in for `Aws`. Requests and replies are checked against the service model."""

    def call(self, scope, operation, arguments):
        return getattr(self.client, operation)(**arguments)


@pytest.fixture
def canned():
    with Canned(new_client(new_session(), "ec2", "us-east-1")) as stubber:
        yield stubber
        stubber.assert_no_pending_responses()


def only_step(canned, name, old, new):
    before, after = (InstanceSpec(ImageId="ami-1", **{name: value}) for value in (old, new))
    target = replace(Target("store", "uid", "shop", "Web", after, {}), earlier=(before,))
    (step,) = setting_steps(Ec2(canned, {}), target)
    return step


@pytest.mark.parametrize(
    ("old", "new", "operation", "arguments"),
    [
        (None, "new", "associate_iam_instance_profile", {"InstanceId": "i-1"}),
        ("old", "new", "replace_iam_instance_profile_association", {"AssociationId": "a-1"}),
        ("old", None, "disassociate_iam_instance_profile", {"AssociationId": "a-1"}),
    ],
)
def test_a_profile_is_added_swapped_and_removed(canned, old, new, operation, arguments):
    held = {"IamInstanceProfile": {"Arn": ARN}} if old else {}
    state = "associated" if old else "disassociated"
    listed = {"IamInstanceProfileAssociations": [{"AssociationId": "a-1", "State": state, **held}]}
    canned.add_response("describe_iam_instance_profile_associations", listed)
    profile = {"IamInstanceProfile": {"Name": new}} if new else {}
    canned.add_response(operation, {}, arguments | profile)

    step = only_step(canned, "IamInstanceProfile", old, new)
    assert not step.done(Found("i-1", raw=held))
    step.run(Found("i-1", raw=held))
    after = {"IamInstanceProfile": {"Arn": ARN.replace("old", new)}} if new else {}
    assert step.done(Found("i-1", raw=after))


def test_a_refusal_inside_a_successful_reply_is_an_error(canned):
    step = only_step(canned, "CreditSpecification", None, {"CPUCredits": "unlimited"})
    current = {"InstanceCreditSpecifications": [{"CpuCredits": "standard"}]}
    canned.add_response("describe_instance_credit_specifications", current)
    error = {"Code": "InstanceCreditSpecification.NotSupported", "Message": "Not burstable."}
    refusal = {"UnsuccessfulInstanceCreditSpecifications": [{"Error": error}]}
    canned.add_response("modify_instance_credit_specification", refusal)

    assert not step.done(Found("i-1", raw={}))
    with pytest.raises(DriverError, match="NotSupported") as raised:
        step.run(Found("i-1", raw={}))
    assert raised.value.kind is ErrorClass.PERMANENT
