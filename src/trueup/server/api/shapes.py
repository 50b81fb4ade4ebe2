"""Parameters and bodies that several routes share."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator
from pydantic_core import from_json

from trueup.app.addresses import check_stack_name
from trueup.app.serving.replies import MOST_ITEMS, Page
from trueup.server.api.problems import Problem

T = TypeVar("T")
LARGEST = 2**63 - 1

Stack = Annotated[str, Path(min_length=1, max_length=100), AfterValidator(check_stack_name)]
Name = Annotated[str, Path(min_length=1, max_length=1000)]
Number = Annotated[int, Path(ge=1, le=2**31 - 1)]
Limit = Annotated[int, Query(ge=1, le=MOST_ITEMS)]
After = Annotated[str, Query(max_length=1000, description="The `next` of the page before.")]
AfterNumber = Annotated[
    str | None, Query(pattern="^[0-9]{1,18}$", description="The `next` of the page before.")
]
Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to wait for it, at most.")]


@dataclass(frozen=True)
class _Paging:
    after: After = ""
    limit: Limit = 100

    def of(self, items: Sequence[T], name: Callable[[T], str]) -> Page[T]:
        """For a list that is short enough to be read whole."""
        rest = sorted((each for each in items if name(each) > self.after), key=name)
        return page(rest, self.limit, name)


Paging = Annotated[_Paging, Depends(_Paging)]


def page(items: Sequence[T], limit: int, name: Callable[[T], object]) -> Page[T]:
    """`items` has more than `limit` if there is another page."""
    return Page(list(items[:limit]), str(name(items[limit - 1])) if items[limit:] else None)


class _Request(Request):
    async def json(self) -> Any:
        # Unlike the standard parser, it refuses NaN, half a surrogate pair and endless nesting.
        try:
            return from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"the body is not JSON: {error}") from None


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            request = _Request(request.scope, request.receive)
            kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
            if self.body_field and kind != "application/json" and await request.body():
                raise HTTPException(415, "the body's Content-Type should be application/json")
            return await handle(request)

        return strictly


def router(tag: str, *dependencies: Any) -> APIRouter:
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        dependencies=dependencies,
        route_class=_Route,
        responses={
            "4XX": {"model": Problem, "description": "Refused. Nothing was changed."},
            "5XX": {"model": Problem, "description": "Failed. Repeat it with the same key."},
        },
    )
