"""A ResourceGroup's `update_policy`."""

import pytest

from tests.template.test_members import read, rolling
from trueup.model.groups import Member, Policy, Share


def test_update_policy(files):
    policy = (
        "{rolling_update: {max_batch_size: 3, min_in_service: 3, pause_time: 7},"
        " batch_create: {max_batch_size: 2}}"
    )
    properties = "count: 4, removal_policies: [resource_list: [1]]"
    resources = files.definition(rolling(policy, properties)).resources
    assert resources["g"].policy == Policy(
        roster=(0, 2, 3, 4),
        max_surge=Share(3),
        max_unavailable=Share(1),
        update_batch=3,
        create_batch=2,
    )
    assert (resources["g.4"].member, resources["g.4"].care.min_ready) == (Member("g", 4), 7)
    assert "g" not in files.definition(rolling("{}")).resources


def test_readers_of_a_rolling_resource_group_wait_for_all_its_members(files):
    definition = files.definition(rolling(out="{get_attr: [g, refs]}"))
    assert definition.resources["reader"].depends_on == ("g.0", "g.1")
    assert read(definition, serving=[0]) == ["id-g.0", "id-g.1"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"policy": "{rolling_updat: {}}"}, "did you mean 'rolling_update'"),
        ({"policy": "{rolling_update: {max_batch_size: 0}}"}, "must be at least 1"),
        ({"policy": "{batch_create: {min_in_service: 1}}"}, "'min_in_service'"),
        ({"policy": "{batch_create: {pause_time: -1}}"}, "'-1' is not a duration"),
        ({"policy": "[a]"}, "6: the update_policy of resource 'g' must be a map"),
        ({"out": "{get_attr: [g, resource.2]}"}, "has no member '2'"),
    ],
)
def test_mistakes_in_update_policy(files, options, expected):
    assert expected in files.mistake(rolling(**options))
