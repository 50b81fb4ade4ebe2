import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.stacks.conftest import command
from trueup.app.reading.timeline import timeline
from trueup.server.dashboard.layout import HEIGHT, WIDTH, lay_out

NAMES = st.sampled_from("abcdefghij")


@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(NAMES, NAMES)))
def test_boxes_never_overlap_and_lines_run_rightwards(pairs):
    layout = lay_out({name: {b for a, b in pairs if a == name} for name in "abcdefghij"})
    assert len(layout.boxes) == 10
    for (x, y), (other_x, other_y) in itertools.combinations(layout.boxes.values(), 2):
        assert abs(x - other_x) >= WIDTH or abs(y - other_y) >= HEIGHT
    for x, y in layout.boxes.values():
        assert 0 <= x <= layout.width - WIDTH and 0 <= y <= layout.height - HEIGHT
    assert all(layout.boxes[a][0] < layout.boxes[b][0] for a, b in layout.lines)


def test_a_line_that_others_imply_is_left_out():
    assert set(lay_out({"a": [], "b": ["a"], "c": ["a", "b"]}).lines) == {("a", "b"), ("b", "c")}


def test_a_timeline_has_a_lane_for_each_making_and_each_deletion(site, around):
    steps = [{"name": "open", "run": ":"}]
    site.write({"vm": command(steps=steps)}).applied()
    site.write({"vm": command(steps=steps, env={"A": "1"}), "bad": command(then="exit 1")}).apply()
    found = timeline(around, "app", 2)
    lanes = {(each.resource, each.outcome): each for each in found.lanes}
    assert found.is_whole and {("vm", "ready"), ("vm", "deleted"), ("bad", "failed")} <= set(lanes)
    new, old = lanes["vm", "ready"], lanes["vm", "deleted"]
    assert [each.label for each in new.spans] == ["creating", "configuring", "step open"]
    assert all(a.end == b.start for a, b in itertools.pairwise(new.spans))
    assert found.run.started <= new.start < new.end <= old.start <= old.end <= found.until
