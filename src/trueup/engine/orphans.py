"""Which marked objects are orphans, and in what order those can go. Pure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from trueup.model.copying import replace
from trueup.model.orphans import Fate, Finding, Ledger, Listing, Marked, Standing
from trueup.model.pools import owner_of
from trueup.model.records import Record

# Properties that say what an object is called, and so refer to no other.
_LABELS = ("name", "description", "tags", "metadata")
_KEPT = {Fate.RETAINED: Standing.RETAINED, Fate.FORGOTTEN: Standing.FORGOTTEN}


def enter(ledger: Ledger, records: Iterable[tuple[str, Record]]) -> Ledger:
    """The ledger with what these records, each with its stack, say."""
    ids, making, doubted, settled = {}, {}, {}, {}
    mentions: dict[str, dict[str, str]] = defaultdict(dict)
    for stack, record in records:
        address = f"{owner_of(stack)}/{record.name}"
        if record.doubted:
            doubted[record.marker] = address
        if not record.live:
            continue
        if record.id is None:
            making[record.marker] = address
        else:
            ids[record.id] = settled[record.marker] = address
        for spec in (record.spec, *record.earlier):
            for text in _texts([v for k, v in spec.items() if k.lower() not in _LABELS]):
                mentions[text][record.type] = address
    return replace(
        ledger, ids=ids, making=making, doubted=doubted, settled=settled, mentions=mentions
    )


def judge(
    listing: Listing, ledger: Ledger, lag: Callable[[str], float], gone: Collection[str] = ()
) -> list[Finding]:
    """The ledger must have been read after the listing ended.

    An intent is stored before its create is sent, so such a ledger knows of every object that a
    run has made, however recently. `gone` has the ids that the caller has just seen go.
    """
    bearers = Counter((each.owned.store, each.owned.uid) for each in listing.objects)
    findings = []
    for each in listing.objects:
        if not _has_record(each, ledger, listing.began - lag(each.place.type)):
            twins = bearers[each.owned.store, each.owned.uid] > 1
            findings.append(_explained(each, ledger, twins))
    orphans = [each.object for each in findings if each.standing is Standing.ORPHAN]
    needed = {each.key: user for each in orphans if (user := named_by(each, ledger))}
    free = [each for each in orphans if each.key not in needed]
    needed |= still_needed(free, listing.objects, gone)
    return [
        replace(each, standing=Standing.IN_USE, reason=f"{needed[each.object.key]} needs it")
        if each.object.key in needed
        else each
        for each in findings
    ]


def named_by(marked: Marked, ledger: Ledger) -> str | None:
    """The address of a record that has to do with the object."""
    owned = marked.owned
    namesakes = ledger.mentions.get(owned.name or "", {})
    users = (
        ledger.ids.get(owned.id),
        *(each.get(owned.uid) for each in (ledger.making, ledger.doubted, ledger.settled)),
        *ledger.mentions.get(owned.id, {}).values(),
        *(address for type, address in namesakes.items() if type != marked.place.type),
    )
    return next(filter(None, users), None)


def still_needed(
    leaving: Sequence[Marked], world: Sequence[Marked], gone: Collection[str] = ()
) -> dict[str, str]:
    """Those of `leaving` that something which stays would miss, each with that thing's id."""
    free = {each.key: each for each in leaving}
    needed: dict[str, str] = {}
    while True:
        ids = {*gone, *(each.owned.id for each in free.values())}
        users = {
            id: each.owned.id for each in world if each.key not in free for id in each.owned.uses
        }
        found = {
            key: user
            for key, each in free.items()
            if (user := users.get(each.owned.id) or min({*each.owned.serves} - ids, default=None))
        }
        if not found:
            return needed
        needed |= found
        free = {key: each for key, each in free.items() if key not in found}


def users_first(objects: Sequence[Marked]) -> dict[str, set[str]]:
    """For each key, the keys of those that use it, but for any that would close a cycle."""
    keys = {each.owned.id: each.key for each in objects}
    before: dict[str, set[str]] = {each.key: set() for each in objects}
    for each in objects:
        for id in each.owned.uses:
            _put(before, each.key, keys.get(id))
    return before


def deletion_order(leaving: Sequence[Marked]) -> dict[str, set[str]]:
    """For each key, the keys that must be gone before it. There are no cycles."""
    keys = {each.owned.id: each.key for each in leaving}
    before = users_first(leaving)
    users: dict[str, list[Marked]] = defaultdict(list)
    for each in leaving:
        for id in each.owned.uses:
            users[id].append(each)
        for id in each.owned.serves:
            _put(before, keys.get(id), each.key)
    # A gateway has to go before its network, but as late as it can: if a subnet turns out to
    # hold a stranger's machine, that machine keeps its way out.
    for each in leaving:
        for id in each.owned.serves:
            for other in users[id]:
                if id not in other.owned.serves:
                    _put(before, other.key, each.key)
    return before


def _put(before: Mapping[str, set[str]], first: str | None, then: str | None) -> None:
    if first is None or then is None:
        return
    earlier, queue = {first}, [first]
    while queue and then not in earlier:
        more = before[queue.pop()] - earlier
        earlier |= more
        queue += more
    if then not in earlier:
        before[then].add(first)


def _has_record(marked: Marked, ledger: Ledger, shown_at: float) -> bool:
    owned = marked.owned
    if owned.id in ledger.ids or (owned.uid in ledger.making and owned.store == ledger.store):
        return True
    # A run deleted it while the list was on its way.
    return any(
        trace.fate in (Fate.DELETED, Fate.IN_DOUBT) and trace.ended >= shown_at
        for trace in ledger.by_id.get(marked.key, ())
    )


def _explained(marked: Marked, ledger: Ledger, twins: bool) -> Finding:
    owned = marked.owned
    own, kin = ledger.by_id.get(marked.key, ()), ledger.by_marker.get(marked.key, ())
    known = next((trace for trace in (*own, *kin) if trace.fate is not Fate.SWEPT), None)

    def finding(standing: Standing, reason: str, doubt: str | None = None) -> Finding:
        return Finding(
            object=marked,
            standing=standing,
            reason=reason,
            address=known.address if known else ledger.doubted.get(owned.uid, owned.address),
            born=owned.created
            or (known.born if known and standing is not Standing.CLONE else None),
            doubt=doubt,
        )

    if owned.store != ledger.store:
        return finding(Standing.FOREIGN, f"it has the marker of store {owned.store}")
    for trace in (*own, *kin):
        if trace.fate in _KEPT:
            return finding(_KEPT[trace.fate], f"{trace.address} was {trace.fate}")
    if address := ledger.doubted.get(owned.uid):
        stack = address.partition("/")[0]
        reason = f"a create went unanswered; the next apply or destroy of {stack} deletes it"
        return finding(Standing.IN_DOUBT, reason)
    if address := ledger.settled.get(owned.uid):
        return finding(Standing.CLONE, f"it has the marker of {address}, but another id")
    doubt = _doubt(marked, ledger)
    fates = {trace.fate for trace in kin if trace in own}
    if Fate.DELETED in fates:
        reason = "it was seen gone, and is back"
        return finding(Standing.ORPHAN, reason, doubt or "somebody may have brought it back")
    if not fates and any(trace.digest for trace in kin):
        return finding(Standing.CLONE, "it has the marker of a deleted object, but another id")
    if not fates and twins:
        return finding(Standing.CLONE, "another object has the same marker; either may be a copy")
    if any(trace.fate is Fate.IN_DOUBT for trace in kin):
        return finding(Standing.ORPHAN, "a create went unanswered, and took effect late", doubt)
    return finding(Standing.ORPHAN, "the store has no record of it", doubt)


def _doubt(marked: Marked, ledger: Ledger) -> str | None:
    if ledger.doubt:
        return ledger.doubt
    # Vouching for a restored store cannot cover what had not been found by then.
    if ledger.restored is not None and (marked.owned.created or 0.0) <= ledger.restored:
        return "it may be from before the store was restored"
    return None if marked.place.used else "the store has never made anything there"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)
