"""Routes for API keys. A key's text never crosses them: its maker sends only its digest."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Path
from pydantic import Field

from trueup.app.changes import Strict
from trueup.app.serving import keys
from trueup.app.serving.once import once
from trueup.app.serving.replies import Page
from trueup.model.keys import Key, Role
from trueup.server.api import shapes
from trueup.server.api.context import OPERATORS, Around, Asked
from trueup.server.api.shapes import Paging

router = shapes.router("keys", OPERATORS)


@dataclass(frozen=True)
class KeyOrder(Strict):
    name: Annotated[str, Field(pattern=f"^{keys.NAME}$")]
    role: Role
    digest: Annotated[
        str, Field(pattern="^[0-9a-f]{64}$", description="The SHA-256 of the key's text.")
    ]


@router.get("/keys")
def list_keys(around: Around, paging: Paging) -> Page[Key]:
    return paging.of(keys.list_keys(around), lambda key: key.name)


@router.post("/keys", status_code=201)
def add_key(around: Around, asking: Asked, order: KeyOrder) -> Key:
    return once(around, asking, Key, lambda a: keys.add(a, order.name, order.role, order.digest))


@router.post("/keys/{name}/revoke")
def revoke_key(
    around: Around, asking: Asked, name: Annotated[str, Path(pattern=f"^{keys.NAME}$")]
) -> Key:
    return once(around, asking, Key, lambda a: keys.revoke(a, name))
