"""What `trueup orphans` prints, as text or as JSON."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Any

from trueup.app.orphans import describe_unlisted
from trueup.app.surveys import Named, Survey, Swept, Unrecorded
from trueup.cli.invocation import Exit, Invocation
from trueup.cli.text import Line, Styled, count, one_line, table
from trueup.model.durations import format_duration
from trueup.model.orphans import Standing


class Report:
    def __init__(self, call: Invocation, survey: Survey) -> None:
        self.survey = survey
        self.removal: Swept | None = None
        self._call = call
        self._now = time.time()
        self._shown = False
        findings = sorted(survey.findings, key=lambda each: str(each.object))
        self._orphans = [each for each in findings if each.is_orphan]
        self._others = [each for each in findings if not each.is_orphan]
        self._foreign = [each for each in findings if each.standing is Standing.FOREIGN]

    def show(self, *, deleting: bool = False) -> None:
        call = self._call
        if not self._shown:
            self._shown = True
            if not call.json or call.can_ask:
                (call.err if call.json else call.out).lines(self._lines(deleting))
            for text in self._warnings():
                call.err.line(Styled("warning: ", "yellow"), one_line(text))
            for type in self.survey.unsearched:
                call.err.line(f"note: what {type} has made cannot be listed, and is not covered")

    def refuse(self, cause: str) -> Exit:
        self.show()
        self._call.answer(self._document(False, f"orphans refused: {cause}"))
        self._call.err.line(Styled("error: ", "bold red"), f"nothing was deleted: {cause}")
        return Exit.BAD_INPUT

    def end(self, failure: str | None = None) -> Exit:
        self.show()
        call, removal = self._call, self.removal or Swept()
        if not call.json:
            call.out.lines(
                [one_line(f"left {each.object}: {each.cause}")] for each in removal.spared
            )
        failures = [f"delete failed on {each.object}: {each.cause}" for each in removal.failed]
        call.err.lines([one_line(each)] for each in failures[1:])
        unlisted = describe_unlisted(self.survey.unlisted)
        if failure := failure or next(iter(failures + unlisted), None):
            return self._fail(f"orphans failed: {failure}", Exit.FAILED)
        if removal.unfinished:
            names = ", ".join(map(str, removal.unfinished))
            return self._fail(f"orphans timed out; rerun it to delete {names}", Exit.TIMED_OUT)
        verdict = self._verdict()
        call.answer(self._document(True, verdict))
        if not call.json:
            call.out.line(verdict)
        return Exit.OK

    def _fail(self, verdict: str, code: Exit) -> Exit:
        self._call.answer(self._document(False, one_line(verdict)))
        self._call.fail(verdict)
        return code

    def _verdict(self) -> str:
        if not self._orphans:
            return "no orphans"
        if self.removal is None:
            return count(len(self._orphans), "orphan")
        deleted = len(self.removal.deleted)
        left = len(self._orphans) - deleted
        return f"deleted {count(deleted, 'orphan')}" + (f"; {left} left" if left else "")

    def _warnings(self) -> Iterator[str]:
        found = self.survey
        yield from describe_unlisted(found.unlisted)
        if found.doubt and (lost := len(self._orphans) + len(self._foreign)):
            yield (
                f"the records and the providers disagree: {found.doubt}, and there is no"
                f" record of {count(lost, 'marked object')}"
            )

    def _lines(self, deleting: bool) -> Iterator[Line]:
        if self._orphans:
            yield from self._table("Orphans:", self._orphans)
        if self._others:
            yield from self._table("Marked, but never deleted by a sweep:", self._others)
        if self.survey.imports and (self._foreign or not deleting):
            yield [Styled("To take them under management:", "bold")]
            if self.survey.unreadable:
                yield ["  # if no backup can be restored, with TRUEUP_STATE set to a new folder"]
            elif self._foreign:
                yield ["  # only those whose own store is lost"]
            yield from (["  ", command] for command in self.survey.imports.values())
            yield []

    def _table(self, heading: str, findings: Sequence[Unrecorded]) -> Iterator[Line]:
        places = dict.fromkeys(each.where for each in findings)
        yield [Styled(heading, "bold")]
        for where in places:
            yield ["  ", Styled(where, "dim")]
            titles = [Styled(t, "dim") for t in ("TYPE", "ID", "NAME", "AGE", "NOTE")]
            here = (each for each in findings if each.where == where)
            yield from table([titles, *map(self._row, here)], indent="  ")
        yield []

    def _row(self, finding: Unrecorded) -> Line:
        age, exact = self._age(finding)
        plain = finding.standing is Standing.ORPHAN and finding.doubt
        return [
            finding.object.type,
            finding.object.id,
            finding.address or finding.name or "-",
            "-" if age is None else f"{'' if exact else '>'}{format_duration(age)}",
            self.survey.held.get(finding.object.key) or plain or finding.reason,
        ]

    def _age(self, finding: Unrecorded) -> tuple[float | None, bool]:
        since = finding.born or finding.first_seen
        return None if since is None else max(self._now - since, 0.0), finding.born is not None

    def _document(self, ok: bool, verdict: str) -> dict[str, Any]:
        found, removal = self.survey, self.removal or Swept()
        left = {**self.survey.held, **{each.object.key: each.cause for each in removal.spared}}
        return {
            "ok": ok,
            "verdict": verdict,
            "store": found.store,
            "doubt": found.doubt,
            "orphans": [self._entry(each, left.get(each.object.key)) for each in self._orphans],
            "spared": [self._entry(each, None) for each in self._others],
            "unlisted": [
                {"type": each.place.type, "scope": each.place.scope, "cause": each.cause}
                for each in found.unlisted
            ],
            "unsearched": found.unsearched,
            "deleted": [_named(each) for each in removal.deleted],
            "failures": [_named(each.object) | {"cause": each.cause} for each in removal.failed],
            "unfinished": [_named(each) for each in removal.unfinished],
        }

    def _entry(self, finding: Unrecorded, left: str | None) -> dict[str, Any]:
        marked, (age, exact) = finding.object, self._age(finding)
        return _named(marked) | {
            "uid": finding.uid,
            "store": finding.store,
            "address": finding.address,
            "name": finding.name,
            "scope": finding.scope,
            "age": None if age is None else round(age, 1),
            "age_is_exact": exact,
            "sightings": finding.sightings,
            "standing": finding.standing.value,
            "reason": left or finding.reason,
            "doubt": finding.doubt,
            "import": self.survey.imports.get(marked.key),
        }


def _named(marked: Named) -> dict[str, Any]:
    return {"type": marked.type, "id": marked.id}
