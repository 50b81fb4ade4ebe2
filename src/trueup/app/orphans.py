"""Which orphans a sweep may delete, for an operator or for a daemon."""

from __future__ import annotations

import math
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

from trueup.app.imports import import_commands
from trueup.app.serving.once import Asking, earlier_reply, once
from trueup.app.settings import Settings
from trueup.app.surveys import Left, Named, Survey, Swept, Unrecorded
from trueup.controllers.orphans import Search, Sweep, search, trust
from trueup.drivers.catalog import DriverCatalog
from trueup.engine import orphan_calls
from trueup.engine.orphans import judge, still_needed
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.durations import format_duration
from trueup.model.errors import InputError, StoreError
from trueup.model.masking import mask
from trueup.model.orphans import Finding, Ledger, Listing, Marked, Standing, Unlisted
from trueup.store import Store
from trueup.store.database import WITNESS_FILE

_LEAST_GRACE = 1.0
# A longer grace is for a later run to find over, as from cron.
_LONGEST_WAIT = 120.0
# What is unfinished by then is taken up by the next sweep.
_LONGEST_UNATTENDED = 300.0
_MOST_NAMED = 20
_said: weakref.WeakKeyDictionary[Store, set[tuple[str, str]]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class SweepPolicy:
    # Seconds for which an orphan must have been seen.
    grace: float = 3600
    # With more orphans than this, none is deleted.
    cap: int = 10


@dataclass(frozen=True, slots=True)
class Permission:
    # None for each type's settle time.
    grace: float | None
    cap: int
    allow_data_loss: bool = False
    # The operator vouches for the store from now on, or only accepts the doubts about these.
    vouched: bool = False
    overruled: bool = False


@dataclass(frozen=True, kw_only=True)
class _Searched(Survey):
    """With what only a sweep needs. It quotes records, so it must not leave the process."""

    found: Search
    ripe: float = 0.0

    @classmethod
    def of(cls, found: Search, imports: Mapping[str, str]) -> _Searched:
        ledger = found.ledger
        return cls(
            findings=tuple(map(Unrecorded.of, found.findings)),
            unlisted=tuple(found.listing.unlisted),
            unsearched=tuple(found.unsearched),
            store=ledger.store or None,
            doubt=ledger.doubt,
            unreadable=ledger.unreadable,
            imports=imports,
            found=found,
        )


@dataclass(frozen=True, slots=True)
class Choice:
    # Those that will have had their grace by `at`.
    chosen: Sequence[Finding] = ()
    at: float = 0.0
    # The others, each with why it stays for now.
    held: Sequence[tuple[Finding, str]] = ()
    # What the cap is compared with. It counts the young too, or a flood would go drop by drop.
    exposed: int = 0


def survey(
    around: Surroundings, all_stores: bool, rules: Permission | None, timeout: float | None
) -> Survey:
    began = around.clock()
    found = search(around, all_stores=all_stores)
    whole = _Searched.of(found, import_commands(around.catalog, around.store, found))
    if rules is None:
        return whole
    left = math.inf if timeout is None else began + timeout - around.clock()
    choice = choose(around, found, rules, min(left, _LONGEST_WAIT))
    return replace(
        whole,
        chosen=tuple(each.object.key for each in choice.chosen),
        wait=choice.at - around.clock(),
        held={each.object.key: why for each, why in choice.held},
        exposed=choice.exposed,
        ripe=choice.at,
    )


def masked(around: Surroundings, whole: Survey) -> Survey:
    """A provider knows an object by a name that may have been made from a hidden value."""
    with around.store.read() as transaction:
        stacks = map(transaction.stack, transaction.stack_names())
        secrets = {secret for stack in stacks if stack for secret in stack.secrets}

    findings = tuple(replace(each, name=mask(each.name, secrets)) for each in whole.findings)
    plain = Survey(**{each.name: getattr(whole, each.name) for each in fields(Survey)})
    imports = {key: mask(command, secrets) for key, command in whole.imports.items()}
    return replace(plain, findings=findings, imports=imports)


def choose(around: Surroundings, found: Search, rules: Permission, wait: float = 0.0) -> Choice:
    """`wait` is how long the caller would wait for a grace to end."""
    now, grace = around.clock(), rules.grace
    blind = {each.place.where for each in found.listing.unlisted if each.passing}
    orphans = {each.object.key: each for each in found.findings if each.is_orphan}
    reasons: dict[str, str] = {}
    ripe: dict[str, float] = {}
    for key, each in orphans.items():
        type = each.object.place.type
        needed = max(around.rules(type).settle, _LEAST_GRACE) if grace is None else grace
        ripe[key] = (each.first_seen or now) + needed
        if each.standing is Standing.IN_USE:
            reasons[key] = each.reason
        elif each.doubt and not rules.overruled:
            reasons[key] = each.doubt
        elif around.catalog.driver(type).holds_data and not rules.allow_data_loss:
            reasons[key] = "it holds data, which takes `trueup orphans --delete --allow-data-loss`"
        elif each.object.place.where in blind:
            reasons[key] = "part of its provider cannot be listed"
        elif ripe[key] > now + wait:
            reasons[key] = f"it has been seen for less than {format_duration(needed)}"
    free = [each.object for key, each in orphans.items() if key not in reasons]
    for key, user in still_needed(free, found.listing.objects).items():
        reasons[key] = f"{user} needs it"
    chosen = [each for key, each in orphans.items() if key not in reasons]
    return Choice(
        chosen,
        max((ripe[each.object.key] for each in chosen), default=now),
        [(orphans[key], reason) for key, reason in reasons.items()],
        sum(each.standing is Standing.ORPHAN for each in orphans.values()),
    )


def delete(
    around: Surroundings,
    whole: Survey,
    rules: Permission,
    deadline: float | None,
    on_deleted: Callable[[Named], None],
) -> Swept:
    assert isinstance(whole, _Searched)
    # A sweep begins with a listing of its own, which is then the later sighting.
    time.sleep(max(whole.ripe - around.clock(), 0))
    found = whole.found
    objects = {each.object.key: each.object for each in found.findings}
    chosen = [objects[key] for key in whole.chosen]
    sweep = Sweep(
        around,
        found,
        chosen,
        overruled=rules.overruled,
        on_deleted=lambda marked: on_deleted(Named.of(marked)),
    )
    removal = sweep.run(deadline)
    if rules.vouched:
        trust(around, found.ledger)
    return Swept.of(removal)


def delete_once(
    around: Surroundings,
    asking: Asking,
    keys: Collection[str],
    rules: Permission,
    timeout: float | None,
    on_deleted: Callable[[Named], None],
) -> Swept:
    """Delete those of these that are still orphans. A repeat answers for the whole request."""
    if (earlier := earlier_reply(around, asking, Swept)) is not None:
        return earlier
    deadline = None if timeout is None else around.clock() + timeout
    whole = survey(around, False, rules, timeout)
    assert isinstance(whole, _Searched)
    if keys and (objection := whole.objection(rules.cap)):
        raise InputError(f"nothing was deleted: {objection}")
    there = {each.key: Named.of(each) for each in whole.found.listing.objects}
    # Crash window: no transaction covers a provider's deletes, so what is meant is stored first,
    # under a key that no caller can send. A repeat then knows what it no longer finds.
    intent = replace(asking, key=asking.key and f"{asking.key} intent")
    chosen = Swept(unfinished=tuple(there[key] for key in whole.chosen if key in keys))
    meant = {each.key: each for each in once(around, intent, Swept, lambda _: chosen).unfinished}
    whole = replace(whole, chosen=tuple(key for key in whole.chosen if key in meant))
    swept = delete(around, whole, rules, deadline, on_deleted)
    blind = {each.place.type for each in whole.unlisted}
    for each in (each for key, each in meant.items() if key not in whole.chosen):
        if each.key in there:
            left = Left(each, whole.held.get(each.key, "it is no longer an orphan"))
            swept = replace(swept, spared=(*swept.spared, left))
        elif each.type in blind:
            swept = replace(swept, unfinished=(*swept.unfinished, each))
        else:
            swept = replace(swept, deleted=(each, *swept.deleted))
    return once(around, asking, Swept, lambda _: swept)


def survey_without_store(settings: Settings) -> Survey:
    """For a store that cannot be read: what bears its marker, where the environment points."""
    catalog, store = DriverCatalog(), None
    folder, url = settings.location()
    with suppress(OSError, ValueError):
        store = None if url else (folder / WITNESS_FILE).read_text().strip() or None
    places, unlisted = orphan_calls.find_places(catalog, (), Path.cwd())
    seen = orphan_calls.list_places(catalog, places, store, time.time())
    listing = Listing(seen.began, seen.objects, seen.listed, [*unlisted, *seen.unlisted])
    ledger = Ledger(store=store or "", unreadable=True)
    found = Search(listing, ledger, judge(listing, ledger, lambda _: 0.0))
    return _Searched.of(found, import_commands(catalog, None, found))


def describe_unlisted(unlisted: Sequence[Unlisted]) -> list[str]:
    """One line for each scope and cause."""
    types: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in unlisted:
        types[each.place.where, each.cause].append(each.place.type)
    return [
        f"cannot list {names[0] if len(names) == 1 else f'{len(names)} types'} in {where}: {cause}"
        for (where, cause), names in types.items()
    ]


def sweep_unattended(around: Surroundings, policy: SweepPolicy) -> list[tuple[str, str]]:
    """One pass. Returns levels and texts for the log, less what the last pass also had to say."""
    news: list[tuple[str, str]] = []
    try:
        state = _sweep(around, policy, news)
    except StoreError as error:
        state = [("error", f"no orphan is deleted, since the store cannot be used: {error}")]
    before, _said[around.store] = _said.get(around.store, set()), set(state)
    return [*news, *(each for each in state if each not in before)]


def _sweep(
    around: Surroundings, policy: SweepPolicy, news: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    found = search(around)
    state = [("warning", text) for text in describe_unlisted(found.listing.unlisted)]
    lost = [each for each in found.findings if each.is_orphan or each.standing is Standing.FOREIGN]
    if lost and found.ledger.doubt:
        return state + _disagreement(around, found, lost)
    choice = choose(around, found, Permission(policy.grace, policy.cap))
    if choice.exposed > policy.cap:
        text = (
            f"there are {choice.exposed} orphans, more than the cap of {policy.cap}, so none is"
            " deleted; the store may have lost records: see `trueup orphans`"
        )
        return [*state, ("warning", text)]
    state += [("warning", f"orphan {each.object} is left: {why}") for each, why in choice.held]
    state += [
        ("warning", f"{each.object} of {each.address} is left: {each.reason}")
        for each in found.findings
        if each.standing is Standing.IN_DOUBT
    ]
    chosen = [each.object for each in choice.chosen if each.sightings > 1]
    if not chosen:
        return state

    def tell(marked: Marked) -> None:
        news.append(("info", f"deleted orphan {marked}"))

    removal = Sweep(around, found, chosen, on_deleted=tell).run(
        around.clock() + _LONGEST_UNATTENDED
    )
    return [
        *state,
        *(("error", f"cannot delete orphan {each}: {cause}") for each, cause in removal.failed),
        *(("warning", f"orphan {each} is left: {why}") for each, why in removal.spared),
        *(("info", f"orphan {each} is not gone yet") for each in removal.unfinished),
    ]


def _disagreement(
    around: Surroundings, found: Search, lost: Sequence[Finding]
) -> list[tuple[str, str]]:
    commands = list(import_commands(around.catalog, around.store, found).values())
    text = (
        f"the records and the providers disagree: {len(lost)} marked object(s) have no record, and"
        f" {found.ledger.doubt}, so none is deleted; see `trueup orphans`"
    )
    return [("warning", text), *(("info", f"to keep it: {c}") for c in commands[:_MOST_NAMED])]
