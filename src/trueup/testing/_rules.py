"""The rules, and the error that names one."""

from __future__ import annotations

RULES = {
    "traits": "Declared traits name real properties and attributes, and agree with each other.",
    "scope": "A scope maps text to text, and is the same each time it is asked for.",
    "claims": "Claims follow from the spec and scope, and an unmarked type claims its identity.",
    "create": "A new object shows under the id that `create` gave, within `settle` seconds.",
    "steps": "Steps have distinct names, bring the object to readiness, and then stay done.",
    "attributes": "A ready object has the declared attributes, as plain data and as foreseen.",
    "restart": "A driver keeps nothing in memory that a new worker, or a plan, would need.",
    "ownership": "Another store's or uid's object is never reported or deleted as its own.",
    "import": "An object is found by its id alone, and matches the spec that made it.",
    "list_owned": "`list_owned` gives the store's living objects and no others, or every store's.",
    "batch": "`observe` and `delete_many` answer once for each target, in the targets' order.",
    "update": "Steps apply a change in place, and it alters only the attributes in `affects`.",
    "drift": "A step notices a change made behind the driver's back, and mends it.",
    "release": "A living object can give up its movable claims, and take them back.",
    "create twice": "A repeated create makes no second object, or one that can be found.",
    "lost create": "A create with no answer is in doubt, and its object is found without an id.",
    "lost step": "A step whose answer was lost can be run again, or seen to be done.",
    "lost delete": "A delete whose answer was lost can be sent again.",
    "re-attach": "A detached call that is repeated with the same attempt gives the same answer.",
    "delete": "A deleted object is seen to go.",
    "delete twice": "Deleting what is gone returns, or raises GONE.",
    "orphan": "A listed object can be deleted with no spec and no record.",
    "vanish": "An object deleted behind the driver's back is seen to be gone.",
}


class ConformanceError(AssertionError):
    """A driver broke the rule that `rule` names."""

    def __init__(self, driver: str, rule: str, finding: str) -> None:
        super().__init__(driver, rule, finding)
        self.rule = rule

    def __str__(self) -> str:
        driver, rule, finding = self.args
        return f"{driver} broke the rule '{rule}': {finding}\nThe rule: {RULES[rule]}"


class Breach(Exception):
    """A finding, before it is known which rule was being checked."""


def require(holds: object, finding: str) -> None:
    if not holds:
        raise Breach(finding)
