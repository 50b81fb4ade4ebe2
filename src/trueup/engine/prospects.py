"""What a plan knows beforehand of the resources that others refer to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from trueup.model.definition import NotYetKnown
from trueup.model.driver import Driver


class Prospect(Struct, frozen=True):
    """What is known now of how a resource will be."""

    driver: Driver[Any]
    uid: str
    id: str | None
    attributes: Mapping[str, Any]
    # Attributes not to be relied on; None for all that are not in `attributes`.
    unsure: frozenset[str] | None


class Prospects(dict[str, Prospect]):
    def reference(self, resource: str) -> Any:
        prospect = self[resource]
        if (attribute := prospect.driver.reference) is not None:
            return self.attributes(resource, attribute).get(attribute, prospect.id)
        if prospect.id is None:
            raise NotYetKnown
        return prospect.id

    def attributes(self, resource: str, wanted: str | None) -> Mapping[str, Any]:
        prospect = self[resource]
        if prospect.unsure is None:
            sure = wanted in prospect.attributes
        else:
            sure = wanted not in prospect.unsure if wanted else not prospect.unsure
        if not sure:
            raise NotYetKnown
        return prospect.attributes
