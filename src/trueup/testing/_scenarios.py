"""The lives that sample objects are put through."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from trueup.model.driver import Found, Spec, Target
from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.model.specs import changed_properties
from trueup.testing._bench import Bench, new_store
from trueup.testing._rules import Breach, require
from trueup.testing._thing import Thing, is_plain, living, tolerating
from trueup.testing._traits import check_claims, check_scope, check_traits, overrides

_PASSING = (ErrorClass.TRANSIENT, ErrorClass.THROTTLED, ErrorClass.CONFLICT)


@dataclass(frozen=True, slots=True)
class Sample:
    """The arguments of `check_driver`."""

    properties: Mapping[str, Any]
    changed: Mapping[str, Any] | None
    another: Mapping[str, Any] | None
    drift: Callable[[Target[Any]], object] | None
    vanish: Callable[[Target[Any]], object] | None
    lose_reply: Callable[[], object] | None


def run_scenarios(bench: Bench, sample: Sample) -> None:
    with bench.rule("traits"):
        check_traits(bench.driver)
    spec = bench.spec(sample.properties)
    changed = bench.spec({**sample.properties, **sample.changed}) if sample.changed else None
    another = None
    if sample.another is not None:
        another = bench.spec({**sample.properties, **sample.another})
    if changed is not None:
        _refuse_unless_in_place(bench, spec, changed)
    with bench.rule("scope"):
        check_scope(bench)
    with bench.rule("claims"):
        check_claims(bench, spec, another)

    first = _make(bench, spec)
    with bench.rule("create"):
        blind = first.but(id=None, attributes={}, doubted=True).look() is None
    if blind:
        _blind_life(first, changed)
        return
    _inspect(first)
    _check_batches(first, another)
    if changed is not None:
        _check_update(first, changed, sample)
    if sample.drift:
        _check_drift(first, sample.drift)
    _check_release(first)
    _delete_twice(first)
    _unlucky_life(bench, spec, sample, first)
    if bench.driver.detached:
        _detached_lives(bench, spec)
    if _knows_stores(bench):
        _check_orphan(_make(bench, spec))
    if sample.vanish:
        _check_vanish(_make(bench, spec), sample.vanish)


def _refuse_unless_in_place(bench: Bench, old: Spec, new: Spec) -> None:
    names = changed_properties(old, new)
    if not names:
        raise ValueError("`changed` changes nothing")
    if forcing := bench.driver.forces_replacement(old, new, names):
        raise ValueError(f"`changed` should be an update in place, but {[*forcing]} replace it")


def _make(bench: Bench, spec: Spec) -> Thing:
    thing = Thing(bench, bench.target(spec))
    with bench.rule("create"):
        thing.adopt(thing.first_create())
        thing.await_visible()
    with bench.rule("steps"):
        thing.converge()
        _require_ready(thing, "once it was ready")
    with bench.rule("attributes"):
        _check_attributes(thing)
    return thing


def _require_ready(thing: Thing, when: str, *, planning: bool = False) -> Found:
    step, found = thing.pending(planning=planning)
    if step is not None:
        raise Breach(f"step '{step.name}' was not done {when}")
    return found


def _check_attributes(thing: Thing) -> None:
    driver, target = thing.bench.driver, thing.target
    missing = driver.attributes.keys() - target.attributes.keys()
    require(not missing, f"{sorted(missing)} are declared, but never given")
    extra = target.attributes.keys() - driver.attributes.keys()
    require(driver.open_attributes or not extra, f"{sorted(extra)} are given, but not declared")
    for name, value in target.attributes.items():
        require(is_plain(value), f"'{name}' is {value!r}, which JSON cannot hold")
    actual = {**target.attributes, "id": target.id}
    for name, value in driver.foresee(target.spec, target.scope).items():
        finding = f"'{name}' was foreseen as {value!r}, but is {actual.get(name)!r}"
        require(actual.get(name) == value, finding)


def _blind_life(thing: Thing, changed: Spec | None) -> None:
    """With no way to look for a marker, only the driver's word can be checked."""
    bench = thing.bench
    with bench.rule("traits"):
        require(
            bench.driver.idempotent or bench.driver.detached,
            "it cannot look and is not `idempotent`, so a lost create would be made twice",
        )
    if bench.driver.idempotent:
        with bench.rule("create twice"):
            require(thing.send_create().id == thing.target.id, "it gave a second id")
    if changed is not None:
        with bench.rule("lost step"):
            thing.want(changed)
            thing.converge(lossy=True)
        with bench.rule("attributes"):
            _check_attributes(thing)
    _delete_twice(thing)


def _inspect(thing: Thing) -> None:
    bench, target = thing.bench, thing.target
    with bench.rule("restart"):
        bench.restart()
        _require_ready(thing, "for a new driver")
        found = _require_ready(thing, "in a plan", planning=True)
    with bench.rule("ownership"):
        strangers = {"uid": bench.target(target.spec)} if bench.driver.marked else {}
        if _knows_stores(bench):
            strangers["store"] = bench.target(target.spec, store=new_store(), uid=target.uid)
        for what, stranger in strangers.items():
            seen = sorted(Thing(bench, stranger).but(doubted=True).living())
            require(not seen, f"it reported {seen} for another {what}")
    if not bench.driver.detached:
        with bench.rule("import"):
            imported = Thing(bench, bench.target(target.spec)).but(id=target.id)
            require(target.id in imported.living(), f"{target.id} was not found under a new uid")
            mismatches = bench.driver.mismatches(target, found)
            require(not mismatches, f"`mismatches` says of its own object: {mismatches}")
    if _knows_stores(bench):
        with bench.rule("list_owned"):
            finding = f"it does not list {target.id} with its uid"
            bench.until(lambda: _owned(bench).get(found.id) == target.uid, bench.settle, finding)
            others = _owned(bench, new_store())
            require(not others, f"it lists {sorted(others)} for a store that owns nothing")
            everything = bench.insist(partial(bench.driver.list_owned, bench.scope, None))
            stores = {each.store for each in everything if each.id == found.id}
            require(stores, f"it does not list {target.id} when asked for every store")
            require(stores == {bench.store}, f"it gives {stores} as the `store` of {target.id}")


def _knows_stores(bench: Bench) -> bool:
    """What a detached driver's scripts make carries only the uid, unless it says otherwise."""
    driver = bench.driver
    return driver.marked and (not driver.detached or overrides(driver, "list_owned"))


def _owned(bench: Bench, store: str = "") -> dict[str, str]:
    listed = bench.insist(partial(bench.driver.list_owned, bench.scope, store or bench.store))
    return {each.id: each.uid for each in listed}


def _check_batches(first: Thing, another: Spec | None) -> None:
    bench = first.bench
    if another is not None:
        second = _make(bench, another)
        _check_order([first, second])
        with bench.rule("delete"):
            second.delete()
        with bench.rule("ownership"):
            _require_ready(first, "after another object was deleted")
        _check_order([first, second])
    elif bench.driver.marked:
        _check_order([first, Thing(bench, bench.target(first.target.spec))])
    if another is not None and bench.driver.delete_batch > 1:
        third = _make(bench, another)
        with bench.rule("batch"):
            third.note(deleting=True)
            targets = [second.next_call(), third.next_call()]
            errors = bench.finish(partial(bench.driver.delete_many, targets))
            require(len(errors) == 2, f"`delete_many` gave {len(errors)} answers for 2 targets")
            finding = f"one object that was gone made the delete of another fail: {errors[1]}"
            require(errors[1] is None, finding)
            third.await_gone()


def _check_order(things: list[Thing]) -> None:
    bench = things[0].bench
    if bench.driver.observe_batch < len(things):
        return
    with bench.rule("batch"):
        for batch in (things, things[::-1]):
            alone = [thing.living() for thing in batch]
            targets = [thing.next_call() for thing in batch]
            sightings = bench.finish(partial(bench.driver.observe, targets))
            together = [
                each if isinstance(each, DriverError) else living(each) for each in sightings
            ]
            require(together == alone, f"`observe` said {alone} one by one, but {together} at once")


def _check_update(thing: Thing, new: Spec, sample: Sample) -> None:
    bench, old, before = thing.bench, thing.target.spec, thing.target.attributes
    driver, names = bench.driver, changed_properties(old, new)
    with bench.rule("update"):
        for name in sorted(set(names) - set(driver.refreshed)):
            probe = thing.but()
            probe.want(_changed_alone(bench, sample, name) or new)
            require(probe.pending()[0], f"'{name}' changed, but no step had anything to do")
        thing.want(new)
        thing.converge()
        _require_ready(thing, "after the update")
        expected = {each for name in names for each in driver.affects.get(name, ())}
        altered = {name for name, value in before.items() if thing.target.attributes[name] != value}
        require(
            altered <= expected, f"{sorted(altered - expected)} changed, but `affects` is silent"
        )
    with bench.rule("attributes"):
        _check_attributes(thing)
    if not driver.forces_replacement(new, old, names):
        with bench.rule("lost step"):
            thing.want(old)
            thing.converge(lossy=True)
            _require_ready(thing, "after the update was rolled back")


def _changed_alone(bench: Bench, sample: Sample, name: str) -> Spec | None:
    """None where the change is valid only together with the others."""
    with suppress(ValueError):
        return bench.spec({**sample.properties, name: (sample.changed or {}).get(name)})
    return None


def _check_drift(thing: Thing, drift: Callable[[Target[Any]], object]) -> None:
    drift(thing.target)
    with thing.bench.rule("drift"):
        thing.bench.until(lambda: thing.pending()[0], thing.bench.patience, "no step noticed it")
        thing.converge()


def _check_release(thing: Thing) -> None:
    bench, target = thing.bench, thing.target
    keys = [claim.key for claim in bench.driver.claims(target.spec, target.scope) if claim.movable]
    if keys:
        with bench.rule("release"):
            require(thing.pending(keys)[0], f"`release` has nothing to do for {keys}")
            thing.converge(keys, lossy=True)
            require(thing.pending()[0], "no step noticed that its claims had been released")
            thing.converge()


def _delete_twice(thing: Thing) -> None:
    bench = thing.bench
    with bench.rule("delete"):
        thing.delete()
    with bench.rule("delete twice"):
        thing.send_delete()
    if _knows_stores(bench) and "list_owned" in bench.checked:
        with bench.rule("list_owned"):
            finding = f"it still lists {thing.target.id}, which is gone"
            bench.until(lambda: thing.target.id not in _owned(bench), bench.settle, finding)


def _unlucky_life(bench: Bench, spec: Spec, sample: Sample, forerunner: Thing) -> None:
    """Every answer is lost."""
    thing = Thing(bench, bench.target(spec))
    if sample.lose_reply:
        thing.enrol()
        sample.lose_reply()
    with bench.rule("lost create"):
        _lose_create(thing, on_the_wire=sample.lose_reply is not None)
    rules: dict[str, Callable[[], None]] = {
        "create twice": lambda: _create_again(thing),
        "lost step": lambda: thing.converge(lossy=True),
    }
    if bench.driver.detached and not bench.driver.idempotent:
        del rules["create twice"]
    # Two objects that are being made at once would race for a claim that passes between them, and
    # the provider may then spoil both, or what is claimed. No driver can help that.
    claims = bench.driver.claims(spec, bench.scope)
    contested = not bench.driver.idempotent and any(claim.movable for claim in claims)
    for name in reversed(rules) if contested else rules:
        with bench.rule(name):
            rules[name]()
    if bench.driver.marked and forerunner.target.id != thing.target.id:
        with bench.rule("ownership"):
            forerunner.send_delete()
            require(thing.target.id in thing.living(), "a late delete took the object's successor")
    with bench.rule("lost delete"):
        bench.insist(thing.send_delete)
        with tolerating(*_PASSING):
            thing.send_delete()
        thing.await_gone()


def _lose_create(thing: Thing, *, on_the_wire: bool) -> None:
    bench = thing.bench
    try:
        thing.send_create() if on_the_wire else thing.first_create()
    except DriverError as error:
        if not on_the_wire:
            raise
        require(error.in_doubt, f"it was reported as a refusal ({error.kind.name}): {error}")
    bench.restart()
    thing.note(doubted=True)
    bench.until(thing.living, bench.settle, "`observe` did not find it for a target with no id")
    seen = [found for found in thing.look() or () if not (found.gone or found.going)]
    ids = sorted({found.id for found in seen} | set(thing.made))
    require(len(ids) == 1, f"one create gave the ids {ids}; is the request being retried?")
    thing.adopt(seen[0])


def _create_again(thing: Thing) -> None:
    bench, first = thing.bench, thing.target.id
    try:
        second = thing.send_create().id
    except DriverError:
        if bench.driver.idempotent:
            raise
        # A unique name or range may well keep a second one from being made.
        second = str(first)
    require(
        second == first or (bench.driver.marked and not bench.driver.idempotent),
        f"it is `idempotent` or not `marked`, but made {second} beside {first}",
    )
    bench.until(
        lambda: thing.living() == {first, second},
        bench.settle,
        f"a `doubted` target should be told of {sorted({str(first), second})}, and of no others",
    )
    if second != first:
        thing.but(id=second, doubted=False).delete()
        require(first in thing.living(), f"deleting the stray {second} took {first} as well")


def _detached_lives(bench: Bench, spec: Spec) -> None:
    thing = Thing(bench, bench.target(spec))
    with bench.rule("re-attach"):
        thing.enrol()
        call = thing.next_call()
        answer = thing.send_create(call)
        bench.restart()
        again = thing.send_create(call)
        same = (again.id, again.attributes) == (answer.id, answer.attributes)
        require(same, f"`create` gave {answer}, and then {again}")
    with bench.rule("lost create"):
        # The engine deletes what a failed create left, though it never learnt the id.
        thing.delete()
        cut_short = Thing(bench, bench.target(spec))
        cut_short.enrol()
        with suppress(StillRunning):
            bench.driver.create(cut_short.next_call())
        cut_short.delete()


def _check_orphan(thing: Thing) -> None:
    bench, target = thing.bench, thing.target
    with bench.rule("orphan"):
        bench.restart()
        bare = bench.target(bench.driver.spec_type.model_construct(), uid=target.uid)
        orphan = Thing(bench, bare).but(id=target.id, deleting=True)
        bench.insist(lambda: bench.finish(partial(bench.driver.delete_orphan, orphan.next_call())))
        thing.note(deleting=True)
        thing.await_gone()


def _check_vanish(thing: Thing, vanish: Callable[[Target[Any]], object]) -> None:
    bench = thing.bench
    vanish(thing.target)
    with bench.rule("vanish"):
        finding = f"{thing.target.id} is still reported"
        bench.until(lambda: thing.target.id not in thing.living(), bench.patience, finding)
        thing.delete()
