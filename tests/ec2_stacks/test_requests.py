"""The request budget, which the benchmark also measures. Nothing here is timed."""

from tests.ec2_stacks.stack import changes, instance

COUNT = 100


def test_a_fleet_costs_one_request_for_each_launch_and_few_besides(aws, stack):
    aws.knobs(busy_reads=0)
    stack.write(**{f"Node{n}": instance() for n in range(COUNT)}).apply()
    applied = aws.proxy.count()
    assert changes(stack.plan()) == {}
    assert aws.proxy.actions()[applied:] == ["GetCallerIdentity", "DescribeInstances"]
    stack.destroy()

    assert aws.census() == {}
    assert aws.proxy.count("RunInstances") == COUNT
    assert aws.proxy.count("TerminateInstances") == 1
    # A bare script needs the launches, a terminate and three describes.
    assert aws.proxy.count() <= 1.25 * (COUNT + 4) + 10
