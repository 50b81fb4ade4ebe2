"""Shows a run as it goes: a line for each event, or on a terminal a board that is redrawn."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable

from trueup.app.reading.group_status import GroupStatus, count_members
from trueup.app.reading.status import ResourceStatus
from trueup.app.running import Progress
from trueup.cli import resource_text, status_text
from trueup.cli.streams import Stream
from trueup.cli.text import Line, Styled, cut, one_line, table
from trueup.model.runs import Event

_FRAME = 0.1
_MOST_ROWS = 20
# Listing what is unfinished takes time in step with the stack; it gets this share of the run's.
_LISTING_SHARE = 0.05
_COUNT_EVERY = 1.0
_ERASE_BELOW = "\r\x1b[J"


class _Listing:
    """What is unfinished, looked up no more often than the run can afford."""

    def __init__(self, least_pause: float) -> None:
        self._least_pause = least_pause
        self._next = -math.inf
        self.unfinished: list[ResourceStatus] = []
        self.groups: tuple[GroupStatus, ...] = ()

    def refresh(self, progress: Progress) -> bool:
        if (now := time.monotonic()) < self._next:
            return False
        self.unfinished = progress.unfinished()
        self.groups = count_members(self.unfinished)
        self._next = now + max((time.monotonic() - now) / _LISTING_SHARE, self._least_pause)
        return True


class EventLines:
    """Among the events, a group's count of members is told as it changes."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._listing = _Listing(_COUNT_EVERY)
        self._told: dict[str, GroupStatus] = {}
        self._stale = False

    def update(self, progress: Progress) -> None:
        events = [each for each in progress.events if not _is_verdict(each)]
        self._stale |= bool(events)
        if self._stale and progress.has_groups() and self._listing.refresh(progress):
            self._stale = False
            for group in self._listing.groups:
                if self._told.get(group.name) != group:
                    self._told[group.name] = group
                    text = resource_text.readiness(group)
                    events.append(Event(time.time(), 0, group.name, "info", text))
        self._stream.lines(map(status_text.event, events))

    def clear(self) -> None:
        pass


class LiveBoard:
    """Outcomes scroll by above a board of what is unfinished.

    It neither hides the cursor nor sets a mode, so a kill -9 leaves the terminal as it was.
    """

    def __init__(self, stream: Stream, staying: Callable[[str], bool]) -> None:
        self._stream = stream
        self._staying = staying
        self._spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if stream.encoding.lower().startswith("utf") else "|/-\\"
        self._began: float | None = None
        self._height = 0
        self._next_frame = -math.inf
        self._listing = _Listing(0.0)
        self._foremost: list[list[ResourceStatus]] = []
        self._phases: Counter[str] = Counter()

    def update(self, progress: Progress) -> None:
        now = time.monotonic()
        self._began = self._began or now
        outcomes = [status_text.event(e) for e in progress.events if _is_outcome(e)]
        if now < self._next_frame and not outcomes:
            return
        self._next_frame = now + _FRAME
        if self._listing.refresh(progress):
            # A group has a line of its own.
            unfinished = [each for each in self._listing.unfinished if each.size is None]
            unfinished.sort(key=resource_text.urgency)
            self._foremost = resource_text.folded(unfinished)[:_MOST_ROWS]
            self._phases = Counter(each.phase for each in unfinished)
        columns, rows = self._stream.size()
        board = self._board(now - self._began, max(rows - 2, 1), columns)
        # A row that wrapped would throw out the count of lines to go back up.
        lines = [self._stream.render(line) for line in outcomes]
        lines += [self._stream.render(line, columns - 1) for line in board]
        self._stream.write(self._erasure() + "".join(f"{line}\n" for line in lines))
        self._height = len(board)

    def clear(self) -> None:
        if self._height:
            self._stream.write(self._erasure())
        self._height = 0

    def _erasure(self) -> str:
        return (f"\x1b[{self._height}A" if self._height else "") + _ERASE_BELOW

    def _board(self, elapsed: float, height: int, columns: int) -> list[Line]:
        if not self._phases:
            return []
        spinner = Styled(self._spinner[int(elapsed / _FRAME) % len(self._spinner)], "cyan")
        now, room = time.time(), max(columns // 3, 8)
        rows = table(
            [
                spinner if resource_text.is_active(each) else " ",
                Styled(cut(resource_text.label([each, *alike], self._staying), room), "bold"),
                resource_text.phase(each),
                Styled(_stopwatch(now - each.since) if each.since else "", "dim"),
                resource_text.activity(each, attended=True, timed=not alike),
            ]
            for each, *alike in self._foremost
        )
        board: list[Line] = [
            [Styled(f"{group.name}: ", "bold"), resource_text.readiness(group)]
            for group in self._listing.groups[: height // 3]
        ]
        shown = 0
        for (each, *alike), row in zip(self._foremost, rows, strict=True):
            error = [[Styled(f"     {one_line(each.error)}", "yellow")]] if each.error else []
            if len(board) + len(error) + 2 > height:
                break
            board += [row, *error]
            shown += 1 + len(alike)
        hidden = self._phases.total() - shown
        more = f" ({hidden:,} not shown)" if hidden else ""
        footer = f"{_stopwatch(elapsed)} elapsed; {status_text.phase_counts(self._phases)}{more}"
        return [*board, [Styled(footer, "dim")]]


def _stopwatch(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    return f"{minutes}:{rest:02}"


def _is_verdict(event: Event) -> bool:
    """It is printed last, on a line of its own."""
    return event.resource is None and (event.level == "error" or event.text.endswith("succeeded"))


def _is_outcome(event: Event) -> bool:
    if event.resource is None:
        return not _is_verdict(event)
    return event.level != "info" or event.text.startswith(
        ("ready", "deleted", "retained", "re-attached")
    )
