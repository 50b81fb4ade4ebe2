"""What follows when AWS turns requests away: capacity, credentials and rate limits."""

from tests.ec2_stacks.stack import instance, machines, resource, until, vpc
from tests.support.aws.errors import EXPIRED, THROTTLED
from tests.support.aws.knobs import FOREVER
from tests.support.proxy import MUTATING


def test_a_capacity_shortage_shows_at_once_and_holds_up_nothing_else(aws, stack):
    """A shortage was retried like a passing fault for fifty minutes, with no word of the cause.

    https://github.com/hashicorp/terraform-provider-aws/issues/43193
    """
    aws.knobs(no_capacity=FOREVER)
    # The second try is kept waiting, so what status shows rests on the first answer alone.
    second = aws.proxy.hold("RunInstances", nth=2)
    with stack.write(Server=instance(timeout="2s"), Vpc=vpc()).applying() as run:
        second.wait()
        assert "InsufficientInstanceCapacity" in stack["Server"].error
        until(lambda: stack["Vpc"].phase == "ready")
        second.land()
        verdict = run.result().verdict
    assert verdict.startswith("apply failed: create failed on Server: ")
    assert "InsufficientInstanceCapacity" in verdict
    assert aws.census().counts() == {"VPC": 1}

    aws.knobs(no_capacity=0)
    stack.apply()
    assert aws.census().counts() == {"VPC": 1} | machines(1)


def test_credentials_that_expire_midway_lose_no_progress(aws, stack):
    """Credentials expired in mid-apply, the state could not be saved, and a rerun would fork it.

    https://github.com/hashicorp/terraform/issues/33264
    """
    stack.write(**{f"Address{n}": resource("EIP") for n in range(10)})
    expired = aws.proxy.fail(EXPIRED, lambda _: aws.proxy.count(MUTATING) > 5)
    result = stack.try_apply(parallel=2)
    assert result.ending == "failed"
    assert "RequestExpired" in result.verdict
    made = set(aws.census()["EIP"])
    assert len(made) == 5
    assert made == {stack[f"Address{n}"].id for n in range(10)} - {None}

    expired.lift()
    stack.apply()
    addresses = set(aws.census()["EIP"])
    assert len(addresses) == 10
    assert made < addresses


def test_a_rate_limit_is_adapted_to(aws, stack):
    count = 40
    stack.write(**{f"Address{n}": resource("EIP") for n in range(count)})
    limit = aws.proxy.limit(burst=5, per_second=15, on="AllocateAddress")
    stack.apply()
    assert aws.census().counts() == {"EIP": count}
    # The first burst meets the limit. Retrying each create blindly would meet it again and again.
    assert len(limit.hits) <= 1.5 * count


def test_a_throttled_create_is_not_in_doubt_and_a_throttled_read_is_not_absence(
    aws, stack, monkeypatch
):
    # A create in doubt would be waited for, past the test's patience.
    monkeypatch.setenv("TRUEUP_SETTLE", "1h")
    aws.proxy.fail(THROTTLED, "CreateVpc", times=2)
    stack.write(Vpc=vpc()).apply()
    made = aws.census().ids()

    monkeypatch.setenv("TRUEUP_SETTLE", "0")
    reads = aws.proxy.fail(THROTTLED, "DescribeVpcs", times=3)
    assert stack.apply().plan.actions == ()
    assert len(reads.hits) == 3
    assert aws.census().ids() == made
