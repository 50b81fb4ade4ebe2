import pytest

from tests.simulator.checker import Broken
from tests.simulator.world import RASH_FROM, World
from trueup.engine import absorb, advancing, calls, decide, ending
from trueup.engine.orders import Decision, Unanswered, Unsent
from trueup.model.copying import replace
from trueup.model.runs import Ending, Verdict

BATCH = 20
# Each of these once broke a promise.
KEPT_SEEDS = [433, 1216, 1218, 3688, 4944, 8368]
KEPT_SEEDS += [13965, 14548, 14811, 17455, 20117, 22191, 73669, 78703]


def play(seed, folder, story=World):
    world = story(seed, folder)
    try:
        world.play()
    except Broken as broken:
        option = "" if story is World else f"--{story.__name__.lower()} "
        broken.add_note(f"replay it with: python -m tests.simulator {option}{seed}")
        raise
    return world


def pytest_generate_tests(metafunc):
    if "seeds" in metafunc.fixturenames:
        each = 1000 if metafunc.config.getoption("sweep") else BATCH
        firsts = [start + n for start in (0, RASH_FROM) for n in range(0, each, BATCH)]
        batches = {f"{n}-{n + BATCH}": range(n, n + BATCH) for n in firsts}
        metafunc.parametrize("seeds", [KEPT_SEEDS, *batches.values()], ids=["kept", *batches])


def test_the_promises_hold_and_the_world_converges(seeds, tmp_path):
    for seed in seeds:
        assert play(seed, tmp_path).checker.ours() == []


def test_a_seed_replays_line_for_line(tmp_path):
    first = play(7, tmp_path).transcript
    assert play(7, tmp_path).transcript == first != play(8, tmp_path).transcript


def test_decisions_that_go_round_in_circles_end_in_an_error(monkeypatch, tmp_path):
    real = advancing.Advancer._advance

    def restless(self, arranger, name):
        real(self, arranger, name)
        self.view.wake([name])

    monkeypatch.setattr(advancing.Advancer, "_advance", restless)
    with pytest.raises(RuntimeError, match="go round in circles"):
        play(0, tmp_path)


def forget_what_has_no_id(patch):
    real = decide._towards_gone

    def careless(record, orders, seen, now):
        if record.id is None:
            return Decision(decide._gone(replace(record, unanswered=None), orders, now))
        return real(record, orders, seen, now)

    patch.setattr(decide, "_towards_gone", careless)


def create_again_and_spare_the_twin(patch):
    patch.setattr(decide, "_await_latecomer", lambda *_: None)
    patch.setattr(decide, "strays_of", lambda *_: ())


def take_no_answer_for_no_effect(patch):
    def hopeful(record, outcome, orders, now):
        unanswered = isinstance(outcome, Unanswered)
        return absorb.absorb(record, Unsent() if unanswered else outcome, orders, now)

    patch.setattr(advancing, "absorb", hopeful)


def skip_the_steps_of_a_found_object(patch):
    real = calls._steps
    patch.setattr(calls, "_steps", lambda c, target: () if target.doubted else real(c, target))


def wait_with_no_next_attempt(patch):
    patch.setattr(decide, "poll", lambda record, *_: replace(record, failure=None, due=1e12))


def fail_without_saying_why(patch):
    def mute(kind, *, failures, unfinished):
        return Verdict(Ending.FAILED if failures or unfinished else Ending.SUCCEEDED, kind)

    patch.setattr(ending, "verdict", mute)


def delete_whatever_has_the_tags(patch):
    real = decide.strays_of
    patch.setattr(decide, "strays_of", lambda r, seen: real(replace(r, unanswered=0.0), seen))


def take_an_outage_for_absence(patch):
    real = calls.perform

    def gullible(batch):
        outcomes = real(batch)
        if outcomes and batch[0].verb == "check" and isinstance(outcomes[0], calls.Failed):
            return [calls.Seen(call.at, ()) for call in batch]
        return outcomes

    patch.setattr("trueup.engine.dispatcher.perform", gullible)


@pytest.mark.parametrize(
    ("sabotage", "promise", "known"),
    [
        (forget_what_has_no_id, "no leak", 1),
        (take_no_answer_for_no_effect, "no leak", 14),
        (create_again_and_spare_the_twin, "no lasting duplicate", 13),
        (skip_the_steps_of_a_found_object, "no half-ready", 0),
        (wait_with_no_next_attempt, "no stuck state", 0),
        (fail_without_saying_why, "no mute ending", 9),
        (delete_whatever_has_the_tags, "no collateral", 5),
        (take_an_outage_for_absence, "no collateral", 46),
    ],
)
def test_the_checker_catches_a_broken_promise(sabotage, promise, known, monkeypatch, tmp_path):
    sabotage(monkeypatch)

    def caught(seed):
        try:
            play(seed, tmp_path)
        except Broken as broken:
            return broken.promise
        return None

    # A change to the engine can change which seeds show it.
    assert promise in map(caught, [known, *range(200)])
