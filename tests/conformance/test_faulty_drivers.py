"""The suite can fail: each faulty driver is caught, under the rule that it breaks."""

import subprocess
import sys
import uuid
from dataclasses import replace

import pytest

from tests.conformance.toy import Box, Cloud
from trueup.driver import Claim, DriverError, ErrorClass, Owned, Step, StillRunning
from trueup.testing import ConformanceError, check_driver
from trueup.testing._rules import RULES

FAULTY = []


def breaks(rule, finding):
    def register(driver_type):
        FAULTY.append(pytest.param(driver_type, rule, finding, id=driver_type.__name__))
        return driver_type

    return register


for name, traits, finding in [
    ("MisspeltProperty", {"in_place": ("color",)}, "did you mean 'colour'"),
    ("MissingComma", {"in_place": "colour"}, "comma"),
    ("DisruptiveButFixed", {"disruptive": ("size",)}, "`disruptive` names 'size'"),
    ("UnknownReference", {"reference": "arn"}, "'arn'"),
    ("AliasOfNothing", {"aliases": {"color": "hue"}}, "`aliases`"),
    ("BatchWithoutMethod", {"delete_batch": 5}, "`delete_many`"),
]:
    breaks("traits", finding)(type(name, (Box,), traits))


@breaks("scope", "and then")
class RestlessScope(Box):
    def scope(self, folder):
        return {"token": uuid.uuid4().hex}


@breaks("claims", "has no claim")
class UnmarkedWithoutClaim(Box):
    marked = False


@breaks("create", "did not show")
class GivesAnotherId(Box):
    def create(self, target):
        return replace(super().create(target), id="request-7")


@breaks("create", "not `detached`")
class SecretlyDetached(Box):
    def create(self, target):
        raise StillRunning


@breaks("steps", "`done` does not hold")
class IdleStep(Box):
    def paint(self, found, colour):
        pass


@breaks("steps", "'boot' was not done")
class EndlessWait(Box):
    def steps(self, target):
        return [Step("boot", lambda found: False)]


@breaks("steps", "share a name")
class TwinSteps(Box):
    def steps(self, target):
        return super().steps(target) * 2


@breaks("attributes", "'address'] are declared")
class PromisesAnAttribute(Box):
    attributes = Box.attributes | {"address": "Never given."}


@breaks("attributes", "foreseen")
class FalseProphet(Box):
    def foresee(self, spec, scope):
        return {"name": "box"}


@breaks("restart", "for a new driver")
class RemembersInMemory(Box):
    def steps(self, target):
        told = self.shared.get(set)
        return [
            *super().steps(target),
            Step("tell", lambda f: f.id in told, lambda f: told.add(f.id)),
        ]


@breaks("ownership", "for another store")
class IgnoresTheStore(Box):
    def is_marked(self, target, box):
        return box["uid"] == target.uid


@breaks("ownership", "for another uid")
class IgnoresTheUid(Box):
    def is_marked(self, target, box):
        return box["store"] == target.store


@breaks("ownership", "before anything was made")
class ClaimsEverything(Box):
    def is_marked(self, target, box):
        return True


@breaks("ownership", "successor")
class DeletesByLikeness(Box):
    def delete(self, target):
        alike = (i for i, box in self.cloud.boxes.items() if box["store"] == target.store)
        victim = target.id if target.id in self.cloud.boxes else next(alike, None)
        super().delete(replace(target, id=victim))


@breaks("import", "under a new uid")
class IgnoresTheId(Box):
    def owns(self, target, box_id, box):
        return self.is_marked(target, box)


@breaks("list_owned", "does not list")
class ListsNothing(Box):
    def list_owned(self, scope, store):
        return []


@breaks("list_owned", "owns nothing")
class ListsEverything(Box):
    def list_owned(self, scope, store):
        return [Owned(i, box["uid"]) for i, box in self.cloud.boxes.items()]


@breaks("list_owned", "every store")
class ListsOneStoreOnly(Box):
    def list_owned(self, scope, store):
        return super().list_owned(scope, store or "none")


@breaks("list_owned", "as the `store`")
class HidesTheStore(Box):
    def list_owned(self, scope, store):
        return [replace(each, store=None) for each in super().list_owned(scope, store)]


@breaks("orphan", "AttributeError")
class NeedsItsSpecToDelete(Box):
    def delete(self, target):
        assert target.spec.colour
        super().delete(target)


@breaks("batch", "at once")
class AnswersInItsOwnOrder(Box):
    def observe(self, targets):
        return super().observe(sorted(targets, key=lambda target: target.uid))


@breaks("update", "'colour' changed, but no step")
class PaintsOnlyOnce(Box):
    def steps(self, target):
        return [replace(*super().steps(target), done=lambda found: found.raw["colour"])]


@breaks("update", "`affects`")
class RenamesQuietly(Box):
    def found(self, box_id):
        found = super().found(box_id)
        return replace(found, attributes={"name": f"{found.raw['colour']} box"})


@breaks("drift", "no step noticed")
class NeverLooksAgain(Box):
    def steps(self, target):
        return [replace(*super().steps(target), done=None, key=target.spec.colour)]


@breaks("release", "nothing to do")
class NeverLetsGo(Box):
    def claims(self, spec, scope):
        return [Claim(f"shelf:{spec.size}", movable=True)]


@breaks("create twice", "beside")
class FalselyIdempotent(Box):
    idempotent = True


@breaks("create twice", "`doubted`")
class HidesTwins(Box):
    def owns(self, target, box_id, box):
        return box_id == target.id if target.id else self.is_marked(target, box)


@breaks("lost create", "no id")
class NeedsTheId(Box):
    def owns(self, target, box_id, box):
        return box_id == target.id


@breaks("lost create", "retried")
class RetriesByItself(Box):
    def create(self, target):
        try:
            return super().create(target)
        except DriverError:
            return super().create(target)


@breaks("lost create", "refusal")
class TakesSilenceForNo(Box):
    def create(self, target):
        try:
            return super().create(target)
        except DriverError as error:
            raise DriverError(ErrorClass.PERMANENT, str(error)) from None


@breaks("lost step", "already stamped")
class UnrepeatableStep(Box):
    def steps(self, target):
        return [*super().steps(target), Step("stamp", run=self.stamp)]

    def stamp(self, found):
        if "stamp" in self.cloud.boxes[found.id]:
            raise DriverError(ErrorClass.PERMANENT, "already stamped")
        self.cloud.boxes[found.id]["stamp"] = True


@breaks("lost delete", "being deleted")
class RefusesWhileDeleting(Box):
    deleting = None

    def observe(self, targets):
        self.deleting = None
        return super().observe(targets)

    def delete(self, target):
        if self.deleting == target.id:
            raise DriverError(ErrorClass.PERMANENT, "it is being deleted")
        super().delete(target)
        self.deleting = target.id


@breaks("re-attach", "and then")
class StartsAgain(Box):
    detached = True


@breaks("delete twice", "KeyError")
class TripsOverNothing(Box):
    def delete(self, target):
        del self.cloud.boxes[target.id]


@breaks("vanish", "still reported")
class CachesForEver(Box):
    def observe(self, targets):
        cache = self.shared.get(dict)
        fresh = zip(targets, super().observe(targets), strict=True)
        for target, sighting in fresh:
            if sighting or target.deleting or not target.id:
                cache[target.uid] = sighting
        return [cache.get(target.uid, []) for target in targets]


class NeverDeletes(Box):
    def delete(self, target):
        pass


@pytest.fixture
def cloud(monkeypatch):
    cloud = Cloud()
    cloud.make("another store", "another uid")
    monkeypatch.setattr(Box, "cloud", cloud, raising=False)
    return cloud


def check(driver_type, cloud, **overrides):
    sample = {
        "changed": {"colour": "blue"},
        "another": {"size": 2},
        "drift": lambda target: cloud.boxes[target.id].update(colour="rust"),
        "vanish": lambda target: cloud.boxes.pop(target.id),
        "lose_reply": cloud.lose_reply,
        # This cloud is never late, so there is nothing to wait for.
        "timeout": 0.02,
    }
    return check_driver(driver_type, {"colour": "red"}, **sample | overrides)


def test_the_sound_driver_passes_and_leaves_only_what_was_there(cloud):
    assert check(Box, cloud) == RULES.keys() - {"release", "re-attach"}
    assert list(cloud.boxes) == ["box-1"]


@pytest.mark.parametrize(("driver_type", "rule", "finding"), FAULTY)
def test_a_faulty_driver_is_caught_and_cleaned_up_after(driver_type, rule, finding, cloud):
    with pytest.raises(ConformanceError) as caught:
        check(driver_type, cloud)
    assert caught.value.rule == rule, caught.value
    for part in (driver_type.__name__, finding, RULES[rule]):
        assert part in str(caught.value)
    # What a driver cannot find without an id, nobody can delete.
    assert list(cloud.boxes)[: 1 if driver_type is NeedsTheId else None] == ["box-1"]


def test_two_objects_are_not_made_to_race_for_a_movable_claim(cloud):
    class Shelved(Box):
        def claims(self, spec, scope):
            return [Claim("shelf", movable=True)]

        def release(self, target, keys):
            return [Step("strip", lambda f: not f.raw["colour"], lambda f: self.paint(f, None))]

        def create(self, target):
            twins = [box for box in cloud.boxes.values() if self.is_marked(target, box)]
            beside.extend(box["colour"] for box in twins)
            return super().create(target)

    beside = []
    assert {"create twice", "lost step"} <= check(Shelved, cloud, another=None)
    assert beside == ["red"]


def test_what_could_not_be_deleted_is_named(cloud):
    with pytest.raises(ConformanceError, match="still there") as caught:
        check(NeverDeletes, cloud)
    assert caught.value.rule == "delete"
    for box in list(cloud.boxes.values())[1:]:
        assert any(box["uid"] in note for note in caught.value.__notes__)


def test_every_rule_is_shown_to_catch_something():
    assert {each.values[1] for each in FAULTY} | {"delete"} == RULES.keys()


@pytest.mark.parametrize(
    ("changed", "complaint"),
    [({"size": 2}, "replace it"), ({"colour": "red"}, "nothing"), ({"hue": 1}, "not valid")],
)
def test_a_bad_sample_is_not_blamed_on_the_driver(changed, complaint, cloud):
    with pytest.raises(ValueError, match=complaint):
        check(Box, cloud, changed=changed)


def test_the_suite_needs_neither_pytest_nor_the_store():
    script = "import sys, trueup.testing; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pytest", "sqlalchemy", "boto3"}.intersection(loaded)
