"""Routes for runs, events and logs: what has happened, and what is happening."""

import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import Annotated

from fastapi import Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from trueup.app.reading import runs
from trueup.app.reading.history import History, log_files
from trueup.app.reading.logs import LogReader
from trueup.app.serving import keys
from trueup.app.serving.replies import MOST_ITEMS, EventPage, LogPage, Page, Unfinished
from trueup.model.errors import StoreError
from trueup.model.services import services_of
from trueup.server.api import shapes
from trueup.server.api.context import VIEWERS, Around, Server
from trueup.server.api.shapes import AfterNumber, Limit, Name, Number, Stack, Wait

router = shapes.router("history", VIEWERS)

_CURSOR = "^[0-9]{1,19}(-[0-9]{1,18}){0,4}$"
Cursor = Annotated[str, Query(pattern=_CURSOR, description="A `cursor`, or an event's id.")]
_PLACE = r"[0-9]{1,20}(\.[0-9]{1,18}){3}"
_MOST_LOG_BYTES = 1 << 20
# So that proxies keep the stream open, and a client that has gone is noticed.
_KEEP_ALIVE = 10.0
_EVENT = {"$ref": "#/components/schemas/Event"}
_MESSAGE = {
    "type": "object",
    "required": ["id", "data"],
    "properties": {
        "id": {"type": "string", "pattern": _CURSOR},
        "data": {"type": "string", "contentMediaType": "application/json", "contentSchema": _EVENT},
    },
}


class _EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/stacks/{stack}/runs")
def list_runs(
    around: Around, stack: Stack, after: AfterNumber = None, limit: Limit = 100
) -> Page[runs.RunStatus]:
    """Newest first."""
    found = runs.list_runs(around, stack, min(int(after), 2**31 - 1) if after else None, limit + 1)
    return shapes.page(found, limit, lambda run: run.number)


@router.get("/stacks/{stack}/runs/{run}")
async def get_run(served: Server, stack: Stack, run: Number, wait: Wait = 0) -> runs.RunStatus:
    """With `wait`, it returns as soon as the run has its verdict."""
    return await served.pulse.until(
        lambda: runs.run_status(served.around, stack, run), lambda it: it.ending, [stack], wait
    )


@router.get("/stacks/{stack}/runs/{run}/news")
async def get_news(
    served: Server,
    stack: Stack,
    run: Number,
    after: Cursor = "0",
    wait: Wait = 0,
) -> runs.RunNews:
    """The run with its events after the cursor. With `wait`, as soon as there are any."""
    return await served.pulse.until(
        lambda: runs.news(served.around, stack, run, after),
        lambda news: news.events or news.more or news.run.ending,
        [stack, services_of(stack)],
        wait,
    )


@router.get("/stacks/{stack}/runs/{run}/unfinished")
def get_unfinished(around: Around, stack: Stack, run: Number) -> Unfinished:
    return Unfinished(runs.unfinished(around, stack, run))


@router.get("/stacks/{stack}/events")
def list_events(
    around: Around,
    stack: Stack,
    after: Cursor = "0",
    limit: Limit = 100,
    last: Annotated[
        int | None, Query(ge=1, le=MOST_ITEMS, description="Only the latest so many.")
    ] = None,
) -> EventPage:
    """Oldest first."""
    history = History.at(around, stack, after)
    if last is not None:
        return EventPage(history.read(last), None, history.cursor)
    found = history.read_first(limit + 1)
    cursor = found[:limit][-1][1] if found else history.cursor
    return EventPage([each for each, _ in found[:limit]], cursor if found[limit:] else None, cursor)


@router.get(
    "/stacks/{stack}/events/stream",
    response_class=_EventStream,
    responses={200: {"content": {"text/event-stream": {"schema": _MESSAGE}}}},
)
async def stream_events(
    served: Server,
    request: Request,
    stack: Stack,
    after: Cursor = "0",
    last_event_id: Annotated[str | None, Header(pattern=_CURSOR)] = None,
    seconds: Annotated[
        float, Query(ge=0, le=86400, description="For how long to keep the stream open.")
    ] = 86400,
) -> _EventStream:
    """Server-sent events. Each one's id is a cursor, to resume from with none lost or repeated."""
    history = History.at(served.around, stack, last_event_id or after)
    deadline = time.monotonic() + seconds
    first = await run_in_threadpool(history.read_first, MOST_ITEMS)

    async def stream() -> AsyncIterator[bytes]:
        found = first
        # The stream then ends, and the client resumes it.
        with suppress(StoreError):
            while True:
                lines = (b"id: %s\ndata: %s\n\n" % (id.encode(), to_json(e)) for e, id in found)
                yield b"".join(lines) or b":\n\n"
                left = max(deadline - time.monotonic(), 0)
                if served.pulse.closed or not (left or len(found) == MOST_ITEMS):
                    return
                found = await served.pulse.until(
                    lambda: history.read_first(MOST_ITEMS),
                    bool,
                    history.names,
                    min(left, _KEEP_ALIVE),
                )
                if not await run_in_threadpool(keys.identify, served.around, request.state.digest):
                    return

    return _EventStream(stream(), headers={"X-Accel-Buffering": "no"})


@router.get("/stacks/{stack}/resources/{resource}/logs")
def get_logs(
    around: Around,
    stack: Stack,
    resource: Name,
    after: Annotated[str, Query(pattern=f"^({_PLACE}(-{_PLACE})*)?$")] = "",
    follow: Annotated[
        bool, Query(description="A line that is still being written waits for its end.")
    ] = False,
) -> LogPage:
    """What its scripts or its process wrote, oldest first."""
    files = log_files(around, stack, resource)
    with closing(LogReader(after)) as reader:
        lines = list(reader.read(files, to_the_end=not follow, most=_MOST_LOG_BYTES))
        return LogPage(lines, reader.cursor() if reader.has_more else None, reader.cursor())
