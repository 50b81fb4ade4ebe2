"""What can be told of a driver without making anything."""

from __future__ import annotations

from typing import Any

from trueup.model.driver import Claim, Driver, Spec
from trueup.model.errors import did_you_mean
from trueup.testing._bench import Bench
from trueup.testing._rules import require

_PROPERTY_LISTS = ("in_place", "disruptive", "affects", "pinning", "refreshed", "verbatim")
_ONLY_IN_PLACE = ("disruptive", "affects", "pinning", "refreshed")


def overrides(driver: Driver[Any], method: str) -> bool:
    return getattr(type(driver), method) is not getattr(Driver, method)


def check_traits(driver: Driver[Any]) -> None:
    spec_type: object = getattr(driver, "spec_type", None)
    require(isinstance(spec_type, type) and issubclass(spec_type, Spec), "`spec_type` is no Spec")
    require(getattr(driver, "provider", None), "it names no `provider`")
    fields = driver.spec_type.model_fields
    for name, field in fields.items():
        require(field.validation_alias is None, f"'{name}' has a pydantic alias; use `aliases`")
    for alias, name in driver.aliases.items():
        usable = name in fields and alias not in fields
        require(usable, f"`aliases` should map a name that is no property to one, not '{alias}'")
    for trait in _PROPERTY_LISTS:
        names = getattr(driver, trait)
        require(not isinstance(names, str), f"`{trait}` is a string; is a comma missing?")
        for name in names:
            hint = did_you_mean(name, fields)
            require(name in fields, f"`{trait}` names '{name}', which is no property{hint}")
            if trait in _ONLY_IN_PLACE and not overrides(driver, "changeable"):
                require(name in driver.in_place, f"`{trait}` names '{name}', but `in_place` not")
    affected = [name for names in driver.affects.values() for name in names]
    for name in filter(None, [driver.reference, *affected]):
        known = name in driver.attributes or driver.open_attributes
        require(known, f"`reference` or `affects` names '{name}', which is not in `attributes`")
    require(driver.settle >= 0 and driver.timeout > 0, "`settle` or `timeout` is out of range")
    require(min(driver.observe_batch, driver.delete_batch) >= 1, "a batch size is less than 1")
    require(
        driver.delete_batch == 1 or overrides(driver, "delete_many"),
        "`delete_batch` is more than 1, but `delete_many` is not overridden",
    )


def check_scope(bench: Bench) -> None:
    scope = bench.insist(lambda: dict(bench.driver.scope(bench.folder)))
    texts = all(isinstance(each, str) for each in (*scope, *scope.values()))
    require(texts, f"{scope} holds something that is not text")
    again = dict(bench.driver.scope(bench.folder))
    require(again == scope, f"it was {scope}, and then {again}")
    bench.scope = scope


def check_claims(bench: Bench, spec: Spec, another: Spec | None) -> None:
    driver = bench.driver
    claims = list(driver.claims(spec, bench.scope))
    require(all(isinstance(each, Claim) for each in claims), f"{claims} are not all Claims")
    require(claims == list(driver.claims(spec, bench.scope)), "one spec gave two sets of claims")
    require(driver.marked or claims, "it is not `marked`, and has no claim")
    if another is not None:
        shared = {c.key for c in claims} & {c.key for c in driver.claims(another, bench.scope)}
        require(not shared, f"two objects that can exist together both claim {sorted(shared)}")
